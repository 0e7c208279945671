import type { ReactNode } from "react";
import { link } from "../routes";
import { Heading } from "../ui/Heading";
import { Icon } from "../ui/Icon";
import { useOrg } from "./org";

/** What stands beside the sidebar. */
export function Page({ title, subtitle, children }: { title: string; subtitle?: string; children: ReactNode }) {
  const org = useOrg();
  return (
    <main className="page">
      <header>
        <a className="icon-button only-narrow" href={link("orgs", org.id)} aria-label="Back to the channels">
          <Icon name="back" />
        </a>
        <Heading>{title}</Heading>
        <p className="muted">{subtitle}</p>
      </header>
      {children}
    </main>
  );
}
