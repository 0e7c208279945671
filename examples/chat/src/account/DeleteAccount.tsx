import { useState } from "react";
import { formatList } from "../format";
import { type Me, useMe } from "../me";
import { rbs } from "../rbs";
import { go, link } from "../routes";
import { Form } from "../ui/Form";
import { CodeField } from "./CodeField";

/** The server deletes an account only for a recent login, so this signs in once more. */
export function DeleteAccount() {
  const me = useMe();
  const [isCodeSent, setCodeSent] = useState(false);

  async function begin() {
    await refuseIfOwner(me);
    await rbs.auth.sendCode(me.email);
    setCodeSent(true);
  }

  async function finish(code: string) {
    await refuseIfOwner(me);
    await rbs.auth.signIn({ email: me.email, code });
    await rbs.account.delete();
    go(link());
  }

  return (
    <section className="stack">
      <h2>Delete your account</h2>
      <p className="muted">
        You leave every organisation, and your name and email are erased. Your messages stay, as those of a deleted
        account. This cannot be undone.
      </p>
      {isCodeSent ? (
        <Form
          verb="Delete for good"
          isDangerous
          onSubmit={(field) => finish(field("code"))}
          onCancel={() => setCodeSent(false)}
        >
          <p>To confirm, enter the code that we have just mailed you.</p>
          <CodeField />
        </Form>
      ) : (
        <Form verb="Delete my account" isDangerous onSubmit={begin} />
      )}
    </section>
  );
}

async function refuseIfOwner(me: Me) {
  const owned = await rbs.query("/orgs", { where: { owner: { EQ: me.id } } }).toArray();
  if (owned.length > 0) {
    const names = formatList(owned.map((org) => org.data.name));
    throw new Error(`You own ${names}. First hand over or delete what you own, on its People page.`);
  }
}
