import type { ReactNode } from "react";
import { Heading } from "./Heading";

/** A screen outside any organisation. */
export function Card({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="card-screen">
      <p className="brand">
        <img src="icon.svg" alt="" /> Huddle
      </p>
      <div className="card">
        <Heading>{title}</Heading>
        {children}
      </div>
    </main>
  );
}
