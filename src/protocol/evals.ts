export const evalRequests = {};
