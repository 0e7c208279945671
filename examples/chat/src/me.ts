import { createContext, useContext } from "react";

export interface Me {
  id: string;
  email: string;
}

export const MeContext = createContext<Me | null>(null);

/** The signed-in person. */
export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("Nobody is signed in.");
  return me;
}
