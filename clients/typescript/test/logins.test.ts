import { expect, test } from "vitest";
import { memoryStorage, newClient } from "./support/clients.js";

test("a login outlasts a reload", async () => {
  const loginStorage = memoryStorage();
  const user = await newClient("app", { loginStorage }).auth.signInAnonymously();

  const reloaded = newClient("app", { loginStorage });
  expect(reloaded.auth.user).toEqual(user);
  expect(await reloaded.call("rbs.core.request.PING")).toBeNull();
});
