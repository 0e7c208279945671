import { type ComponentProps, type FormEvent, type ReactNode, useState } from "react";
import { explain, shownInForms } from "../errors";

export interface FormProps {
  verb: string;
  isDangerous?: boolean;
  /** Gets a function that gives each field's text. What it throws is shown in the form. */
  onSubmit: (field: (name: string) => string) => unknown;
  onCancel?: () => void;
  children?: ReactNode;
}

export function Form({ verb, isDangerous, onSubmit, onCancel, children }: FormProps) {
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState("");

  async function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    if (isBusy) return;
    const form = event.currentTarget;
    const fields = new FormData(form);
    setBusy(true);
    setError("");
    try {
      await onSubmit((name) => String(fields.get(name)).trim());
    } catch (failure) {
      if (form.isConnected && failure instanceof Error) shownInForms.add(failure);
      setError(explain(failure));
    } finally {
      setBusy(false);
    }
  }

  return (
    <form className="form" onSubmit={submit}>
      {children}
      {error && (
        <p className="error" role="alert">
          {error}
        </p>
      )}
      <div className="buttons">
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" className={isDangerous ? "button danger" : "button primary"} aria-disabled={isBusy}>
          {verb}
        </button>
      </div>
    </form>
  );
}

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">) {
  return (
    <label className="field">
      {label}
      <input required autoComplete="off" {...input} />
    </label>
  );
}

export function NameField(props: { label: string } & ComponentProps<"input">) {
  return <Field maxLength={60} pattern=".*\S.*" {...props} />;
}
