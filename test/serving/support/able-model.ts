import { call, type Responder, say } from '../../support/script.ts';

/** Answers the self-test as a capable model on a well set up server does. */
export const ableModel: Responder = (request) => {
  if (request.response_format) return say('{"city":"Paris"}');
  return request.tools ? call('get_weather', { city: 'Paris' }) : say('One, two, three.');
};
