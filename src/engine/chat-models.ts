import { z } from 'zod';
import type { RecordTable, Secrets } from '../protocol/storage.ts';
import { keyNameFor } from '../serving/records.ts';
import type { Store } from '../store/store.ts';
import type { ModelSource } from './services.ts';

const ChatModel = z.object({ baseUrl: z.string().optional(), model: z.string().optional() });

/** Chats that run on a model of their own, to be compared with the chosen one. */
export function chatModels(store: Store): RecordTable<z.infer<typeof ChatModel>> {
  return store.records('chat-model', ChatModel);
}

export function withChatModels(chosen: Required<ModelSource>, store: Store, secrets: Secrets): ModelSource {
  return {
    whenBack: chosen.whenBack,
    async endpoint(signal, onProgress, chat) {
      const { baseUrl, model } = (chat && chatModels(store).get(chat)) || {};
      if (baseUrl) return { baseUrl, model, apiKey: await secrets.get(keyNameFor(baseUrl)) };
      const endpoint = await chosen.endpoint(signal, onProgress);
      return model ? { baseUrl: endpoint.baseUrl, apiKey: endpoint.apiKey, model } : endpoint;
    },
  };
}
