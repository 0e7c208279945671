import { afterEach, expect, test, vi } from "vitest";
import type { User } from "../src/index.js";
import { admin, memoryStorage, newClient, sharedServer } from "./support/clients.js";
import { Interceptor, proxyPage, unreachable } from "./support/interceptor.js";
import { customToken, newName, PASSWORD, visitor } from "./support/users.js";

const PING = "rbs.core.request.PING";
const REFRESH = "auth-refresh";
const MINUTE = 60_000;

const moveClock = (milliseconds: number) => vi.setSystemTime(Date.now() + milliseconds);
afterEach(() => void vi.useRealTimers());

/** Makes the server refuse the stored access token, while the client takes it for fresh. */
function spoilAccessToken({ items }: ReturnType<typeof memoryStorage>) {
  for (const [key, text] of items) {
    const login = JSON.parse(text);
    items.set(key, JSON.stringify({ ...login, accessToken: `${login.accessToken}x` }));
  }
}

test("a login outlasts a reload, and shows before any request", async () => {
  const loginStorage = memoryStorage();
  const { rbs } = await visitor({ loginStorage });
  const network = new Interceptor();

  const reloaded = newClient("app", { loginStorage, fetch: network.fetch });

  expect(reloaded.auth.user).toEqual(rbs.auth.user);
  expect(await reloaded.auth.signInAnonymously()).toEqual(rbs.auth.user);
  expect(network.requests).toEqual([]);
  expect(await reloaded.call(PING)).toBeNull();
});

test("a login belongs to one server and one project", async () => {
  const loginStorage = memoryStorage();
  await visitor({ loginStorage });

  expect(newClient("other", { loginStorage }).auth.user).toBeNull();
  expect(newClient("app", { loginStorage, url: `${sharedServer.url}/other` }).auth.user).toBeNull();
  expect(newClient("app", { loginStorage, url: `${sharedServer.url}/` }).auth.user).not.toBeNull();
});

test.each(["", "{", "7", "{}", '{"accessToken": "a.b.c"}'])("a stored login of %j counts as none", async (text) => {
  const loginStorage = { ...memoryStorage(), getItem: () => text };

  expect(newClient("app", { loginStorage }).auth.user).toBeNull();
});

test("with a full storage a login goes on in memory, and the last user's does not come back", async () => {
  const loginStorage = memoryStorage();
  const { rbs } = await visitor({ loginStorage });
  loginStorage.setItem = () => {
    throw new DOMException("full", "QuotaExceededError");
  };

  await rbs.auth.signInWithCustomToken(await customToken("ada"));

  expect((await rbs.auth.refresh())?.userId).toBe("ada");
  expect(loginStorage.items.size).toBe(0);
});

test("an old token is refreshed once for many calls, and listeners hear nothing", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });
  const [user, listener] = [rbs.auth.user, vi.fn()];
  rbs.auth.onChange(listener);

  moveClock(14 * MINUTE);
  await Promise.all(Array.from({ length: 20 }, () => rbs.call(PING)));

  expect([network.count(REFRESH), network.count(PING)]).toEqual([1, 20]);
  expect(rbs.auth.user).toBe(user);
  expect(listener).not.toHaveBeenCalled();
});

test.each([-400, 400])("a device whose clock is off by %i days refreshes as often as any", async (days) => {
  moveClock(days * 24 * 60 * MINUTE);
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });

  await rbs.call(PING);
  expect(network.count(REFRESH)).toBe(0);
  moveClock(14 * MINUTE);
  await rbs.call(PING);
  await rbs.call(PING);
  expect(network.count(REFRESH)).toBe(1);
});

test("a token that the server refuses is refreshed, and the call goes through", async () => {
  const loginStorage = memoryStorage();
  await visitor({ loginStorage });
  spoilAccessToken(loginStorage);
  const network = new Interceptor();

  await newClient("app", { loginStorage, fetch: network.fetch }).call(PING);

  expect([network.count(REFRESH), network.count(PING)]).toEqual([1, 2]);
});

test.each([
  ["no network", unreachable],
  ["a proxy's 401", proxyPage(401)],
  ["a proxy's 502", proxyPage(502)],
  ["a network's sign-in page", proxyPage(200)],
])("%s at a refresh signs nobody out", async (_, fault) => {
  const loginStorage = memoryStorage();
  const { userId } = await visitor({ loginStorage });
  spoilAccessToken(loginStorage);
  const network = new Interceptor();
  const rbs = newClient("app", { loginStorage, fetch: network.fetch, retries: 0 });
  network.next(REFRESH, fault);

  await expect(rbs.call(PING)).rejects.toMatchObject({ code: expect.stringMatching(/NETWORK|HTTP_ERROR/) });

  expect(rbs.auth.user?.userId).toBe(userId);
  await rbs.call(PING);
});

test("a token that is old but good is used if the refresh fails", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch, retries: 0 });
  network.next(REFRESH, unreachable);

  moveClock(14 * MINUTE);

  expect(await rbs.call(PING)).toBeNull();
});

test("a login that the server has ended is forgotten", async () => {
  const [loginStorage, userId] = [memoryStorage(), newName()];
  const [here, there] = [newClient("app", { loginStorage }), newClient("app")];
  for (const rbs of [here, there]) await rbs.auth.signInWithCustomToken(await customToken(userId));
  const heard: (User | null)[] = [];
  here.auth.onChange((user) => heard.push(user));

  await there.auth.signOut({ everywhere: true });

  await expect(here.call(PING)).rejects.toMatchObject({ code: "AUTH_FAILED", status: 401 });
  expect([heard, there.auth.user, loginStorage.items.size]).toEqual([[null], null, 0]);
});

test("signing out ends the login at the server, even with a token that it refuses", async () => {
  const loginStorage = memoryStorage();
  const { rbs: copy } = await visitor({ loginStorage });
  spoilAccessToken(loginStorage);

  await newClient("app", { loginStorage }).auth.signOut();

  expect(loginStorage.items.size).toBe(0);
  await expect(copy.call(PING)).rejects.toMatchObject({ code: "AUTH_FAILED" });
});

test("signing out works offline, but not from everywhere", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch, retries: 0 });
  network.next("LOGOUT_USER", unreachable, unreachable, unreachable);

  await expect(rbs.auth.signOut({ everywhere: true })).rejects.toMatchObject({ code: "NETWORK" });
  expect(rbs.auth.user).not.toBeNull();
  const signingOut = rbs.auth.signOut();
  expect(rbs.auth.user).toBeNull();
  await signingOut;
});

test("a refresh that was under way does not undo a sign-out", async () => {
  const [loginStorage, network] = [memoryStorage(), new Interceptor()];
  const { rbs } = await visitor({ loginStorage, fetch: network.fetch });
  const reply = network.hold(REFRESH);
  const refreshing = rbs.auth.refresh();
  await reply.arrived;

  await newClient("app", { loginStorage }).auth.signOut();
  reply.release();

  expect([await refreshing, loginStorage.items.size]).toEqual([null, 0]);
});

test("a call is never repeated as the next user", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });
  const token = await customToken();
  network.next(PING, async (send) => {
    await rbs.auth.signInWithCustomToken(token);
    return unreachable(send);
  });

  await expect(rbs.call(PING)).rejects.toMatchObject({ code: "USER_CHANGED" });
  expect(network.count(PING)).toBe(1);
});

test("an anonymous user is not signed out by a call that meets their own sign-up", async () => {
  const network = new Interceptor();
  const { rbs, userId } = await visitor({ fetch: network.fetch });
  const heard: unknown[] = [];
  rbs.auth.onChange((user) => heard.push(user?.userId));
  const [signUp, ping] = [network.hold("SIGN_UP"), network.hold(PING)];
  const signingUp = rbs.auth.signUp({ username: newName(), password: PASSWORD });
  await signUp.arrived;

  const calling = rbs.call(PING);
  await ping.arrived;
  ping.release();
  await admin("app", "PING");
  signUp.release();

  await Promise.all([signingUp, calling]);
  expect([heard, network.count(REFRESH), network.count(PING)]).toEqual([[userId], 0, 2]);
});

test("a refresh brings new roles and claims, in any script", async () => {
  const rbs = newClient("app");
  const { userId } = await rbs.auth.signUp({ username: newName(), password: PASSWORD });
  const [failing, listener, removed] = [vi.fn().mockThrow(new Error("a bug in the app")), vi.fn(), vi.fn()];
  const logged = vi.spyOn(console, "error").mockImplementationOnce(() => {});
  rbs.auth.onChange(failing);
  rbs.auth.onChange(listener);
  rbs.auth.onChange(removed)();
  await admin("app", "PUT_ACCOUNT", { userId, roleNames: ["editor"], claims: { name: "Işıl 🙂" } });

  const user = await rbs.auth.refresh();

  expect(user).toMatchObject({ roles: ["editor"], claims: { name: "Işıl 🙂" } });
  expect([listener.mock.calls, removed.mock.calls, logged.mock.calls.length]).toEqual([[[user]], [], 1]);
});
