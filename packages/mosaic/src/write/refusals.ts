import { InvalidInputError, UnsupportedError } from "@reelhouse/io";
import { quote } from "../errors.ts";

// The ways in which a batch is refused. `column` is a dotted name.

export function badValue(column: string, problem: string, hint: string): InvalidInputError {
  return new InvalidInputError("MOSAIC_INVALID_VALUE", `column ${quote(column)} ${problem}`, {
    hint,
  });
}

export function unexpectedNull(column: string): InvalidInputError {
  return new InvalidInputError(
    "MOSAIC_UNEXPECTED_NULL",
    `column ${quote(column)} has a null where none is allowed`,
    { hint: "declare the field nullable, or fill in its nulls; a MAP's keys are never null" },
  );
}

export function malformed(column: string): InvalidInputError {
  return new InvalidInputError(
    "MOSAIC_MALFORMED_BATCH",
    `the Arrow buffers of column ${quote(column)} do not match its lengths or offsets`,
    { hint: "the batch is damaged; check the file or the code that made it" },
  );
}

export function mismatch(problem: string): InvalidInputError {
  return new InvalidInputError(
    "MOSAIC_SCHEMA_MISMATCH",
    `the batch does not match the file's schema: ${problem}`,
    { hint: "a file has one schema; cast the batch, or start another file" },
  );
}

export function tooLarge(what: string): UnsupportedError {
  return new UnsupportedError(
    "MOSAIC_ROW_GROUP_TOO_LARGE",
    `${what} would pass 2^31 bytes or values in one row group`,
    { hint: "write smaller batches, or lower rowGroupMaxSize" },
  );
}
