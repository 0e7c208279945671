import { useSyncExternalStore } from "react";

/** The address of a screen. It is all in the fragment, so any static host can serve the app. */
export const link = (...names: string[]) => `#/${names.map(encodeURIComponent).join("/")}`;

export const channelLink = (orgId: string, channelId: string) => link("orgs", orgId, "channels", channelId);

export function go(address: string) {
  location.hash = address;
}

/** The names in the present address, as `link` took them. */
export function useRoute(): string[] {
  const hash = useSyncExternalStore(onHashChange, () => location.hash);
  try {
    return hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function onHashChange(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}
