import { useEffect, useState } from "react";
import { useStatus } from "./rbs";

const GRACE_MILLISECONDS = 1000;

/** Says so when the server has been out of reach for more than a moment. */
export function ConnectionBanner() {
  const { online, storage } = useStatus();
  const [isShown, setShown] = useState(false);

  useEffect(() => {
    const timer = setTimeout(() => setShown(!online), online ? 0 : GRACE_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [online]);

  return (
    <div role="status">
      {isShown && (
        <p className="banner">
          You are offline. Messages go out later
          {storage === "memory" ? ", if you keep this tab open." : "."}
        </p>
      )}
    </div>
  );
}
