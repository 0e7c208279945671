import { rbs, useStatus } from "../rbs";
import { channelLink, go } from "../routes";
import { Field } from "../ui/Form";
import { DialogButton } from "../ui/FormDialog";
import { Icon } from "../ui/Icon";
import { useOrg } from "./org";

export function CreateChannelButton({ takenIds }: { takenIds: string[] }) {
  const org = useOrg();
  const { online } = useStatus();

  // A channel's name is its id, so no two can have the same one.
  async function create(name: string, topic: string) {
    const channelId = (name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).join("-");
    if (!channelId) throw new Error("A channel's name needs a letter or a digit.");
    if (takenIds.includes(channelId)) throw new Error(`#${channelId} exists already.`);
    await rbs.put(`/orgs/${org.id}/channels/${channelId}`, { topic });
    go(channelLink(org.id, channelId));
  }

  return (
    <DialogButton
      label={
        <>
          <Icon name="plus" /> New channel
        </>
      }
      className="item"
      disabled={!online}
      title="New channel"
      verb="Create"
      onSubmit={(field) => create(field("name"), field("topic"))}
    >
      <Field label="Name" name="name" maxLength={40} placeholder="launch-plans" />
      <Field label="Topic (optional)" name="topic" maxLength={200} required={false} />
    </DialogButton>
  );
}
