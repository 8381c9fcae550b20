export const servingRequests = {};
