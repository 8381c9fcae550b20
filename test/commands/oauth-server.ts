/** An MCP server behind OAuth, made of the SDK's own parts. Its sign-in page agrees at once. */
import { once } from 'node:events';
import { DemoInMemoryAuthProvider } from '@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { onTestFinished } from 'vitest';

/** The SDK's example has no refresh tokens. */
class Provider extends DemoInMemoryAuthProvider {
  valid = new Set<string>();
  renews = true;
  issued = 0;

  issue() {
    const access_token = `access-token-number-${++this.issued}`;
    this.valid.add(access_token);
    return { access_token, token_type: 'bearer', refresh_token: 'refresh-token-number-1' };
  }
  async exchangeAuthorizationCode(client, code) {
    await super.exchangeAuthorizationCode(client, code);
    return this.issue();
  }
  async exchangeRefreshToken() {
    if (!this.renews) throw new InvalidGrantError('Revoked');
    return this.issue();
  }
  async verifyAccessToken(token: string) {
    if (!this.valid.has(token)) throw new InvalidTokenError('Expired');
    return { token, clientId: 'any', scopes: [], expiresAt: Date.now() / 1_000 + 60 };
  }
}

export async function oauthServer() {
  const app = createMcpExpressApp();
  const listening = app.listen(0, '127.0.0.1');
  await once(listening, 'listening');
  onTestFinished(() => void listening.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${listening.address().port}/mcp`);
  const provider = new Provider();
  const visits: string[] = [];
  app.use((request, _, next) => next(void visits.push(request.path)));
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }));
  const guard = requireBearerAuth({
    verifier: provider,
    resourceMetadataUrl: getOAuthProtectedResourceMetadataUrl(url),
  });
  app.post('/mcp', guard, async (request, response) => {
    const server = new McpServer({ name: 'private', version: '1' });
    server.registerTool('token', { annotations: { readOnlyHint: true } }, () => ({
      content: [{ type: 'text', text: request.auth.token }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  app.get('/mcp', (_, response) => response.sendStatus(405));
  return { url: url.href, provider, visits };
}
