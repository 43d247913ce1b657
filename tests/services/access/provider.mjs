// Usage: node provider.mjs PORT REDIRECT_URI
//
// A real OpenID provider on loopback. A login is the person's name and groups, joined by "+".
// Prints "ready", and then "issued" for each token that it gives to the Kafka client.
import { text } from "node:stream/consumers";

const { default: Provider } = await import(process.env.TEST_OIDC_PROVIDER);
const [port, redirect] = process.argv.slice(2);
const client_secret = "hunter2 +&/provider";

const provider = new Provider(`http://localhost:${port}`, {
  clients: [
    { client_id: "dashboard", client_secret, redirect_uris: [redirect] },
    { client_id: "lastreader", client_secret, grant_types: ["client_credentials"], response_types: [] },
  ],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  conformIdTokenClaims: false,
  findAccount(_, login) {
    const [name, ...groups] = login.split("+");
    // Some providers give groups only at their userinfo endpoint.
    const claims = (use) => ({
      sub: login,
      email: `${name}@example.com`,
      email_verified: true,
      groups: name === "userinfo" && use === "id_token" ? undefined : groups,
    });
    return { accountId: login, claims };
  },
  renderError(context, problem) {
    context.body = problem;
  },
  features: {
    // Its own login page loads a font from another site.
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      defaultResource: (_, client) => (client.clientId === "lastreader" ? "urn:kafka" : undefined),
      getResourceServerInfo: () => ({ scope: "kafka", audience: "kafka", accessTokenFormat: "jwt" }),
    },
  },
  ttl: { ClientCredentials: 10 },
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") {
    context.body = '<!doctype html><form method="post"><input name="login"><button>Continue</button></form>';
    return;
  }
  const accountId = new URLSearchParams(await text(context.req)).get("login");
  const grant = new provider.Grant({ accountId, clientId: "dashboard" });
  grant.addOIDCScope("openid email profile");
  const result = accountId
    ? { login: { accountId }, consent: { grantId: await grant.save() } }
    : { error: "access_denied" };
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

// Nobody stays signed in here, so that one browser can be several people in turn.
provider.use(async (context, next) => {
  await next();
  if (context.oidc?.route !== "resume") return;
  for (const name of ["_session", "_session.legacy"]) context.cookies.set(name, null, { overwrite: true });
});

provider.on("client_credentials.issued", () => console.log("issued"));
provider.listen(port, "127.0.0.1", () => console.log("ready"));
