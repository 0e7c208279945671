import { useEffect } from "react";
import { useMe } from "../me";
import { rbs, useCollection } from "../rbs";

/** Gives the ids of those who have the organisation open, and while `isMember`, counts this tab among them. */
export function usePresence(orgId: string, isMember: boolean): ReadonlySet<string> {
  const { id: userId } = useMe();
  const { documents: tabs, fromCache } = useCollection(`/orgs/${orgId}/tabs`);

  useEffect(() => {
    if (!isMember) return;
    const tab = `/orgs/${orgId}/tabs/${userId}-${crypto.randomUUID()}` as const;
    rbs.put(tab, { user: userId }, { whileConnected: true });
    return () => {
      if (rbs.auth.user?.userId === userId) rbs.delete(tab);
    };
  }, [orgId, userId, isMember]);

  // With no connection, there is no knowing who is there.
  return new Set(fromCache ? [] : tabs.map((tab) => tab.data.user));
}
