export const harnessRequests = {};
