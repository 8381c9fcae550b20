export const outsideServerRequests = {};
