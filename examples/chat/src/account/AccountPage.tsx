import { useMe } from "../me";
import { link } from "../routes";
import { Card } from "../ui/Card";
import { DeleteAccount } from "./DeleteAccount";
import { SignOutButton } from "./SignOutButton";

export function AccountPage() {
  const me = useMe();
  return (
    <Card title="Your account">
      <div className="row">
        <p className="grow muted">
          Signed in as <strong>{me.email}</strong>
        </p>
        <SignOutButton />
      </div>
      <DeleteAccount />
      <footer>
        <a href={link()}>Your organisations</a>
      </footer>
    </Card>
  );
}
