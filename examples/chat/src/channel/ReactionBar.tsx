import { formatList } from "../format";
import { useMe } from "../me";
import { nameOf, useOrg } from "../org/org";
import { EMOJIS, type Reactions } from "./useReactions";

export function ReactionBar({ reactions }: { reactions: Reactions }) {
  const me = useMe();
  const org = useOrg();
  return (
    <div className="reactions">
      {EMOJIS.map((emoji) => {
        const userIds = reactions.userIds(emoji);
        if (userIds.length === 0) return null;
        return (
          <button
            key={emoji}
            type="button"
            title={formatList(userIds.map((userId) => nameOf(org, userId)))}
            aria-pressed={userIds.includes(me.id)}
            onClick={() => reactions.toggle(emoji)}
          >
            {emoji} {userIds.length}
          </button>
        );
      })}
    </div>
  );
}
