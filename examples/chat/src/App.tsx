import { AccountPage } from "./account/AccountPage";
import { SignInPage } from "./account/SignInPage";
import { ConnectionBanner } from "./ConnectionBanner";
import { HomePage } from "./home/HomePage";
import { MeContext } from "./me";
import { OrgLayout } from "./org/OrgLayout";
import { RefusedWrites } from "./RefusedWrites";
import { useUser } from "./rbs";
import { useRoute } from "./routes";

export function App() {
  const user = useUser();
  if (!user) return <SignInPage />;
  // With the key, nothing that one person typed or saw is left for the next.
  return (
    <MeContext key={user.userId} value={{ id: user.userId, email: String(user.claims.email) }}>
      <ConnectionBanner />
      <Screen />
      <RefusedWrites />
    </MeContext>
  );
}

function Screen() {
  const [section, orgId, ...rest] = useRoute();
  if (section === "orgs" && orgId) return <OrgLayout key={orgId} orgId={orgId} route={rest} />;
  return section === "account" ? <AccountPage /> : <HomePage />;
}
