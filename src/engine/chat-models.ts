/** The model of one chat, where it is not the chosen one. */
import { z } from 'zod';
import { CallStyle } from '../protocol/model.ts';
import type { RecordTable, Secrets } from '../protocol/storage.ts';
import { keyNameFor } from '../serving/records.ts';
import type { Store } from '../store/store.ts';
import type { ModelSource } from './services.ts';

const ChatModel = z.object({ baseUrl: z.string().optional(), model: z.string().optional() });

/** What a command lays over the chosen model. */
export const ModelFlags = ChatModel.extend({ context: z.number().optional(), calls: CallStyle.optional() });
export type ModelFlags = z.infer<typeof ModelFlags>;

export function flagsOf(store: Store, chat: string): ModelFlags {
  return store.records('chat-flags', ModelFlags).get(chat) ?? {};
}

/** Lays a command's flags over those that the chat last ran with, and keeps the result, so that going on needs none. */
export function rememberFlags(store: Store, chat: string, given: ModelFlags): ModelFlags {
  const earlier = flagsOf(store, chat);
  const sameServer = given.baseUrl === undefined || given.baseUrl === earlier.baseUrl;
  const flags = ModelFlags.parse({ ...earlier, model: sameServer ? earlier.model : undefined, ...given });
  store.records('chat-flags', ModelFlags).put(chat, flags);
  return flags;
}

/** Chats that run on a model of their own, to be compared with the chosen one. */
export function chatModels(store: Store): RecordTable<z.infer<typeof ChatModel>> {
  return store.records('chat-model', ChatModel);
}

export function withChatModels(chosen: Required<ModelSource>, store: Store, secrets: Secrets): ModelSource {
  return {
    whenBack: chosen.whenBack,
    choice: (chat) => (chat && chatModels(store).get(chat)?.baseUrl) || chosen.choice(),
    async endpoint(signal, onProgress, chat) {
      const { baseUrl, model } = (chat && chatModels(store).get(chat)) || {};
      if (baseUrl) return { baseUrl, model, apiKey: await secrets.get(keyNameFor(baseUrl)) };
      const endpoint = await chosen.endpoint(signal, onProgress);
      return model ? { baseUrl: endpoint.baseUrl, apiKey: endpoint.apiKey, slots: endpoint.slots, model } : endpoint;
    },
  };
}
