export const traceRequests = {};
