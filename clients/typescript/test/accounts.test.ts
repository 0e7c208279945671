import { expect, test } from "vitest";
import { admin, memoryStorage, newClient } from "./support/clients.js";
import { Interceptor, lostReply } from "./support/interceptor.js";
import { appCode, mailedCode, newName, PASSWORD, visitor } from "./support/users.js";

async function signedUp() {
  const [rbs, credentials] = [newClient("app"), { username: newName(), password: PASSWORD }];
  await rbs.auth.signUp(credentials);
  return { rbs, credentials };
}

test("a mailed code makes an account, and may set its password", async () => {
  const [rbs, email] = [newClient("app"), `${newName()}@example.com`];

  await rbs.auth.sendCode(email);
  const first = await rbs.auth.signIn({ email, code: await mailedCode(email), newPassword: PASSWORD });

  expect(first).toMatchObject({ created: true, anonymous: false, roles: ["user"], claims: { email } });
  expect(await newClient("app").auth.signIn({ email, password: PASSWORD })).toEqual({ ...first, created: false });
});

test("a wrong password leaves the user as they were", async () => {
  const { rbs, credentials } = await signedUp();
  const user = rbs.auth.user;

  const wrong = rbs.auth.signIn({ ...credentials, password: "not the one" });

  await expect(wrong).rejects.toMatchObject({ code: "WRONG_CREDENTIALS", status: 403, temporary: false });
  expect(rbs.auth.user).toBe(user);
});

test("an anonymous user who signs up keeps their documents", async () => {
  const { rbs, userId, home } = await visitor();
  await admin("app", "PUT_DOCUMENT", { path: home, data: { tea: 2 } });
  expect(await rbs.account.get()).toBeNull();

  const user = await rbs.auth.signUp({ username: newName(), password: PASSWORD });

  expect(user).toMatchObject({ userId, anonymous: false, created: true });
  expect((await rbs.get(home))?.data).toEqual({ tea: 2 });
});

test("an anonymous login that has ended does not stand in the way of a sign-up", async () => {
  const loginStorage = memoryStorage();
  const { rbs, userId } = await visitor({ loginStorage });
  await rbs.call("rbs.core.request.LOGOUT_USER");

  const user = await rbs.auth.signUp({ username: newName(), password: PASSWORD });

  expect(user.userId).not.toBe(userId);
});

test("a sign-up whose reply is lost is not sent again, as that would find its name taken", async () => {
  const network = new Interceptor();
  const { rbs } = await visitor({ fetch: network.fetch });
  const credentials = { username: newName(), password: PASSWORD };
  network.next("SIGN_UP", lostReply);

  await expect(rbs.auth.signUp(credentials)).rejects.toMatchObject({ code: "NETWORK" });

  expect(await rbs.auth.signIn(credentials)).toMatchObject({ created: false });
});

test("a bad custom token leaves the user as they were", async () => {
  const { rbs, userId } = await visitor();

  await expect(rbs.auth.signInWithCustomToken("forged")).rejects.toMatchObject({ code: "AUTH_FAILED" });

  expect(rbs.auth.user?.userId).toBe(userId);
});

test("a change of one's account shows in the user's claims", async () => {
  const { rbs } = await signedUp();
  const [username, email] = [newName(), `${newName()}@example.com`];

  await rbs.auth.sendCode(email);
  const account = await rbs.account.update({ username, email, code: await mailedCode(email) });

  expect(await rbs.account.get()).toEqual(account);
  expect(rbs.auth.user?.claims).toEqual({ username, email });
});

test("a second factor is needed from when it is confirmed until it is removed", async () => {
  const { rbs, credentials } = await signedUp();
  const other = newClient("app");

  const { secret } = await rbs.account.beginOtp();
  const { recoveryCodes } = await rbs.account.confirmOtp(appCode(secret));

  await expect(other.auth.signIn(credentials)).rejects.toMatchObject({ code: "OTP_NEEDED" });
  await other.auth.signIn({ ...credentials, otp: recoveryCodes[0] });
  await other.account.removeOtp();
  expect((await rbs.account.get())?.hasOtp).toBe(false);
});

test("deleting one's account signs out", async () => {
  const { rbs, credentials } = await signedUp();

  await rbs.account.delete();

  expect(rbs.auth.user).toBeNull();
  await expect(rbs.auth.signIn(credentials)).rejects.toMatchObject({ code: "WRONG_CREDENTIALS" });
});

test("outside a browser there is no redirect to begin or to finish", async () => {
  const { auth } = newClient("app");

  await expect(auth.signInWithRedirect("github")).rejects.toMatchObject({ code: "UNSUPPORTED" });
  expect(await auth.finishRedirect()).toBeNull();
});
