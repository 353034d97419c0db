export type VarintErrorCode = "VARINT_TRUNCATED" | "VARINT_OVERFLOW" | "VARINT_OUT_OF_RANGE";

/**
 * `VARINT_TRUNCATED`: the bytes end inside a value. `VARINT_OVERFLOW`: a stored value is too wide
 * for the type asked for. `VARINT_OUT_OF_RANGE`: a value to be written does not fit its type.
 */
export class VarintError extends Error {
  override readonly name = "VarintError";
  readonly code: VarintErrorCode;

  constructor(code: VarintErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function outOfRange(value: number | bigint | string, type: string): VarintError {
  return new VarintError("VARINT_OUT_OF_RANGE", `${value} is not ${type}`);
}
