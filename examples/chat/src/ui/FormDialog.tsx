import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Form, type FormProps } from "./Form";

interface FormDialogProps extends Omit<FormProps, "onCancel"> {
  title: string;
  onClose: () => void;
}

/** A form over the page. The browser keeps the focus in it, closes it at Escape, and gives the focus back. */
export function FormDialog({ title, onClose, onSubmit, ...form }: FormDialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = () => dialog.current?.close();

  useEffect(() => dialog.current?.showModal(), []);

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      <Form
        {...form}
        onCancel={close}
        onSubmit={async (field) => {
          await onSubmit(field);
          close();
        }}
      />
    </dialog>
  );
}

interface DialogButtonProps extends Omit<FormDialogProps, "onClose"> {
  label: ReactNode;
  className?: string;
  disabled?: boolean;
}

/** A button that opens a `FormDialog`. */
export function DialogButton({ label, className = "button", disabled, ...dialog }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={className} disabled={disabled} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <FormDialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
