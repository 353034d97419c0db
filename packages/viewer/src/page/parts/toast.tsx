import {
  type Dispatch,
  type StateUpdater,
  useEffect,
  useLayoutEffect,
  useState,
} from "preact/hooks";
import { IconButton } from "./icon.tsx";

const SHOWN_MS = 6000;

interface Message {
  readonly text: string;
  readonly undo?: (() => void) | undefined;
}

let show: Dispatch<StateUpdater<Message | undefined>> = () => {};

/** Says something in the top bar, where it hides no row. With `undo`, it stays until the next. */
export const announce = (text: string, undo?: () => void) => show({ text, undo });

const dismiss = () => show(undefined);

export const withdrawUndo = () => show((message) => (message?.undo ? undefined : message));

export function Toast() {
  const [message, setMessage] = useState<Message>();
  useLayoutEffect(() => {
    show = setMessage;
  }, []);
  useEffect(() => {
    const timer = message?.undo ? undefined : setTimeout(dismiss, SHOWN_MS);
    return () => clearTimeout(timer);
  }, [message]);
  const undo = () => {
    dismiss();
    message?.undo?.();
  };
  return (
    <div role="status">
      {message && (
        <div class="toast">
          <span>{message.text}</span>
          {message.undo && (
            <button type="button" class="button" onClick={undo}>
              Undo
            </button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </div>
      )}
    </div>
  );
}
