import { InvalidInputError } from "../errors.ts";

/** Percent-encodes all but RFC 3986's unreserved characters, as AWS signatures require. */
export function encodeComponent(text: string): string {
  if (/\p{Surrogate}/u.test(text)) {
    throw new InvalidInputError("PATH_NOT_UNICODE", "the path is not valid Unicode", {
      file: text,
      hint: "rename the file",
    });
  }
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

export function encodePath(path: string): string {
  return path.split("/").map(encodeComponent).join("/");
}
