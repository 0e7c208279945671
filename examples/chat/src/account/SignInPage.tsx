import { useState } from "react";
import { rbs } from "../rbs";
import { Card } from "../ui/Card";
import { Field, Form } from "../ui/Form";
import { CodeField } from "./CodeField";

/** Signing up and signing in are the same: a mailed code proves the address, and makes the account if there is none. */
export function SignInPage() {
  const [email, setEmail] = useState("");

  async function sendCode(address: string) {
    await rbs.auth.sendCode(address);
    setEmail(address);
  }

  if (!email) {
    return (
      <Card key="email" title="Sign in or sign up">
        <p className="muted">A place for your team to talk. We mail you a code, so there is no password to keep.</p>
        <Form verb="Mail me a code" onSubmit={(field) => sendCode(field("email"))}>
          <Field label="Email" name="email" type="email" autoComplete="email" placeholder="you@example.com" autoFocus />
        </Form>
      </Card>
    );
  }
  return (
    <Card key="code" title="Check your mail">
      <p className="muted">
        We sent a code to <strong>{email}</strong>. It is good for 10 minutes.
      </p>
      <Form
        verb="Sign in"
        onSubmit={(field) => rbs.auth.signIn({ email, code: field("code") })}
        onCancel={() => setEmail("")}
      >
        <CodeField />
      </Form>
    </Card>
  );
}
