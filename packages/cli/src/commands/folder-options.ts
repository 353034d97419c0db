// The options of the commands that give LeRobot a version.
import { Option } from "commander";

export const formatOption = () =>
  new Option("--format <version>", "v2.1 is for openpi and GR00T")
    .choices(["v3.0", "v2.1"])
    .default("v3.0");

export const withoutOption = () =>
  new Option("--without <feature>", "leave a feature out; repeatable").argParser(
    (name, earlier: string[] = []) => [...earlier, name],
  );
