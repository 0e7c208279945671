// Runs npm's oidc-provider on loopback, and prints its address. Its own pages sign anyone in, under any name.
// Usage: node openid_provider.mjs <the package's entry module> <clients as JSON>
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const [entry, clients] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(entry));

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: JSON.parse(clients),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["only for tests"] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  // As Google and Keycloak do, it puts the claims of the scopes in the ID token.
  conformIdTokenClaims: false,
  findAccount: (_context, sub) => ({
    accountId: sub,
    claims: () => ({ sub, name: sub.toUpperCase(), email: `${sub}@example.com`, email_verified: true }),
  }),
});
server.on("request", provider.callback());
console.log(`listening on ${issuer}`);
