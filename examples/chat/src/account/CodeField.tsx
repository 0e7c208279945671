import { Field } from "../ui/Form";

export function CodeField() {
  return (
    <Field
      label="Code"
      name="code"
      inputMode="numeric"
      autoComplete="one-time-code"
      pattern="\s*\d{8}\s*"
      placeholder="8 digits"
      autoFocus
    />
  );
}
