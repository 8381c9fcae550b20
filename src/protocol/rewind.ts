export const rewindRequests = {};
