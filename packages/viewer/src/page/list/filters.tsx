import { counted } from "@reelhouse/io/words";
import { useMemo, useRef } from "preact/hooks";
import type { EpisodeList } from "../../messages.ts";
import { refine, searchOf } from "../address.ts";
import { flagLabel, grouped, typedCount } from "../format.ts";
import { leaveField, useKeys } from "../keys.ts";
import { GoTo } from "../parts/go-to.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { Suggestions } from "../parts/states.tsx";
import type { VersionData } from "../review/version-data.ts";
import { commonValues, type Field, isNumeric } from "./fields.ts";
import { conditionOf, isFieldKey, OPERATORS, operandOf, sortOf } from "./selection.ts";
import { flagCounts } from "./summary.tsx";

type Choices = readonly (readonly [value: string, text: string])[];

function Menu(props: { label: string; value: string; choices: Choices; choose(to: string): void }) {
  const { label, value, choices, choose } = props;
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => choose(currentTarget.value)}
    >
      {choices.map(([choice, text]) => (
        <option key={choice} value={choice}>
          {text}
        </option>
      ))}
    </select>
  );
}

function operatorsOf(type: Field["type"]): Choices {
  const lacking = type === "text" ? /min|max/ : type === "boolean" ? /min|max|has/ : /has/;
  return Object.entries(OPERATORS).filter(([name]) => !lacking.test(name));
}

function Condition(props: { name: string; field: Field | undefined; text: string }) {
  const { name, field, text } = props;
  const { operator, operand } = conditionOf(text);
  const { type = "text", title = name.replace(/^\w+\./, "") } = field ?? {};
  const suggested = useMemo(() => (field && type !== "float" ? commonValues(field) : []), [field]);
  const change = (to: string, value: string) => refine({ [name]: `${to}:${value}` });
  return (
    <div class="field condition">
      <strong class="one-line">{title}</strong>
      <Menu
        label={`Condition on ${title}`}
        value={operator}
        choices={operatorsOf(type)}
        choose={(to) => change(to, operand)}
      />
      {!operator.endsWith("set") && (
        <input
          list={name}
          placeholder="value"
          aria-label={`Value of ${title}`}
          aria-invalid={operand !== "" && Number.isNaN(operandOf(type, operand))}
          value={operand}
          onInput={({ currentTarget }) => change(operator, currentTarget.value)}
          onKeyDown={leaveField}
        />
      )}
      <Suggestions id={name} texts={suggested} />
      <IconButton icon="close" label={`Clear ${title}`} onClick={() => refine({ [name]: "" })} />
    </div>
  );
}

function Sorting({ fields, query }: { fields: readonly Field[]; query: URLSearchParams }) {
  const { key, descending } = sortOf(query);
  const own = { episode: "number", task: "task", length: "frames", flags: "flags", marked: "mark" };
  const choices = [
    ...Object.entries(own),
    ...fields.map(({ key, title }) => [key, title] as const),
  ];
  return (
    <div class="field menu">
      <Menu
        label="Sort by"
        value={key}
        choices={choices.map(([value, title]) => [value, `Sort by ${title}`])}
        choose={(to) => refine({ sort: /^(flags|marked)$/.test(to) ? `-${to}` : to })}
      />
      <IconButton
        icon={descending ? "down" : "up"}
        label="Reverse the order"
        onClick={() => refine({ sort: descending ? key : `-${key}` })}
      />
    </div>
  );
}

interface Props {
  readonly data: VersionData;
  readonly list: EpisodeList;
  readonly query: URLSearchParams;
  readonly matches: number;
}

export function Filters({ data, list, query, matches }: Props) {
  const { fields, flags, overview } = data;
  const search = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => search.current?.select() });
  const text = (key: string) => ({
    value: query.get(key) ?? "",
    onInput: (event: { currentTarget: HTMLInputElement }) =>
      refine({ [key]: event.currentTarget.value }),
    onKeyDown: leaveField,
  });
  const count = (key: string) => {
    const invalid = query.has(key) && Number.isNaN(typedCount(query.get(key) ?? ""));
    const title = invalid ? "This is no whole number, so it filters nothing" : undefined;
    return { ...text(key), placeholder: key, "aria-invalid": invalid, title };
  };
  const flag = query.get("flag") ?? "";
  const found = useMemo(() => flagCounts(flags).map(([code]) => code), [flags]);
  const codes = [...new Set([...found, flag])].filter((code) => !/^(any|none|)$/.test(code));
  const addFilter = (key: string) => {
    const { type = "text" } = fields.find((field) => field.key === key) ?? {};
    refine({ [key]: type === "boolean" ? "is:true" : isNumeric(type) ? "min:" : "is:" });
  };
  const unused = fields.filter(({ key }) => !query.has(key));
  const total = list.lengths.length;
  return (
    <search class="filters">
      <label class="field grow">
        <Icon name="search" />
        <input
          ref={search}
          list="tasks"
          placeholder="Filter by task"
          aria-label="Filter by task"
          {...text("task")}
        />
      </label>
      <Suggestions id="tasks" texts={list.texts} />
      <div class="field range">
        Frames
        <input inputMode="numeric" aria-label="Fewest frames" {...count("min")} />–
        <input inputMode="numeric" aria-label="Most frames" {...count("max")} />
      </div>
      <div class={`field menu ${flag && "in-use"}`}>
        <Menu
          label="Filter by flag"
          value={flag}
          choices={[
            ["", "Flagged or not"],
            ["any", "Flagged"],
            ["none", "Not flagged"],
            ...codes.map((code) => [code, flagLabel(code)] as const),
          ]}
          choose={(to) => refine({ flag: to })}
        />
      </div>
      {[...query].map(
        ([name, text]) =>
          isFieldKey(name) && (
            <Condition
              key={name}
              {...{ name, text }}
              field={fields.find(({ key }) => key === name)}
            />
          ),
      )}
      {unused.length > 0 && (
        <div class="field menu">
          <Menu
            label="Filter by label or score"
            value=""
            choices={[
              ["", "Label or score…"],
              ...unused.map(({ key, title }) => [key, title] as const),
            ]}
            choose={addFilter}
          />
        </div>
      )}
      <button
        type="button"
        class="button flag"
        aria-pressed={query.has("marked")}
        onClick={() => refine({ marked: query.has("marked") ? "" : "1" })}
      >
        <Icon name="flag" />
        Marked only
      </button>
      <Sorting fields={fields} query={query} />
      <GoTo version={overview.version} search={searchOf(query)} />
      <output>
        {matches < total && `${grouped(matches)} of `}
        {counted(total, "episode")}
      </output>
    </search>
  );
}
