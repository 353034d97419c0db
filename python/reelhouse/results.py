"""What the methods of `Warehouse` return. Times are ISO 8601 text, in UTC."""

from typing import Any, Literal

from ._result import Result

Label = bool | int | float | str
Side = Literal["current", "incoming", "ours", "theirs"]
Changed = Literal["keep", "update", "add"]
Format = Literal["v3.0", "v2.1"]


class Notice(Result):
    code: str
    message: str
    severity: str | None
    file: str | None
    hint: str | None
    details: list[str] | None
    episode: int | None
    salvage: str | None


class Version(Result):
    dataset: str
    version_id: str
    version_sequence: int
    parent_version_id: str | None
    second_parent_version_id: str | None
    frames_snapshot_id: int
    total_episodes: int
    total_frames: int
    branch: str
    names: list[str]
    published_at: str
    operation: str
    change: str
    message: str | None


class TouchedEpisode(Result):
    episode_index: int
    episode_id: str | None
    action: str
    part: str | None
    labels: dict[str, Label | None] | None
    source: str | None
    source_episode_index: int | None


class Rule(Result):
    number: int
    id: str
    kind: str
    description: str


class Outcome(Result):
    """The new version, or the head that stays. A dry run has no version, and lists its episodes."""

    published: bool
    dry_run: bool
    change: str
    total_episodes: int
    total_frames: int
    warnings: list[Notice]
    episodes: list[TouchedEpisode] | None
    rules_applied: list[Rule] | None
    dataset: str | None
    version_id: str | None
    version_sequence: int | None
    parent_version_id: str | None
    second_parent_version_id: str | None
    frames_snapshot_id: int | None
    branch: str | None
    names: list[str] | None
    published_at: str | None
    operation: str | None
    message: str | None


class Conflict(Result):
    kind: str
    name: str | None
    episode_index: int | None
    episode_id: str | None
    message: str


class Listing(Version):
    """A dataset, and its head. One that cannot be read has only `name` and `error`."""

    name: str
    versions: int
    branches: list[str]
    error: Notice | None


class Episode(Result):
    episode_index: int
    episode_id: str
    length: int
    tasks: list[str]


class LabelledEpisode(Episode):
    labels: dict[str, Label | None]


class LabelColumn(Result):
    name: str
    type: Literal["boolean", "integer", "float", "text"]
    column: str


class Feature(Result):
    dtype: str
    shape: list[int]
    names: Any


class Sizes(Result):
    total: int
    shared: int
    added: int


class Score(Result):
    path: str
    columns: list[str]
    episodes: int


class File(Result):
    path: str
    size: int


class Summary(Version):
    fps: float
    robot_type: str | None
    duration_seconds: float
    source_revision: str | None
    bytes: Sizes
    features: dict[str, Feature]
    tasks: list[str]
    scores: list[Score]
    files: list[File]
    findings: list[Notice]
    labels: list[LabelColumn]
    episodes: list[LabelledEpisode] | None


class FrameRange(Result):
    start: int
    end: int


class LabelChange(Result):
    name: str
    before: Label | None
    after: Label | None


class PropertyChange(Result):
    key: str
    before: Any
    after: Any


class FeatureChange(Result):
    name: str
    properties: list[PropertyChange]
    episodes: list[int]


class EpisodeChange(Result):
    before: Episode
    after: Episode
    trimmed: FrameRange | None
    relabelled: bool
    new_video: list[str]
    new_values: list[str]
    other_values: bool
    labels: list[LabelChange]


class EpisodeChanges(Result):
    added: list[Episode]
    removed: list[Episode]
    changed: list[EpisodeChange]
    unchanged: int
    reordered: bool


class RenamedFeature(Result):
    from_: str
    to: str


class NameChanges(Result):
    added: list[str]
    removed: list[str]
    changed: list[str] | None
    renamed: list[RenamedFeature] | None


class Diff(Result):
    from_: Version
    to: Version
    episodes: EpisodeChanges
    features: NameChanges
    feature_changes: list[FeatureChange]
    labels: NameChanges
    rules: NameChanges
    tasks: NameChanges
    files: NameChanges
    info: list[str]
    stats_changed: bool


class FolderCheck(Result):
    ok: bool
    codebase_version: str
    episodes: int
    sound_episodes: int
    importable_episodes: int
    importable_frames: int
    findings: list[Notice]


class AuditFinding(Result):
    code: str
    reason: str
    feature: str | None
    dimension: int | None
    start: int
    end: int


class AuditedEpisode(Result):
    episode_index: int
    episode_id: str
    flags: list[str]
    findings: list[AuditFinding]
    length: int
    length_ratio: float | None
    idle_start: int | None
    idle_end: int | None
    idle_middle: int | None
    jump: float | None
    following_error: float | None
    distance: float | None
    not_finite_frames: int
    duplicate_of: int | None
    cameras_judged: bool
    brightness: float | None


class VideoCounts(Result):
    copied: int
    linked: int
    cut: int
    encoded: int
    extra_frames: int


class Export(Result):
    folder: str
    format: Format
    total_episodes: int
    total_frames: int
    bytes: int
    videos: VideoCounts
    # Its `url`, `commit`, `tag`, `private` and `changed_bytes`.
    hub: dict[str, Any] | None
    warnings: list[Notice]


class TransferredBranch(Result):
    branch: str
    state: Literal["created", "advanced", "equal", "ahead", "merged", "dropped"]
    version_id: str
    merge: Version | None


class TransferredName(Result):
    name: str
    state: Literal["created", "moved"]
    version_id: str


class Transfer(Result):
    dataset: str
    from_: str
    to: str
    versions: list[Version]
    branches: list[TransferredBranch]
    names: list[TransferredName]
    files: int
    bytes: int
    dry_run: bool
    warnings: list[Notice]


class Training(Version):
    command: list[str]
    folder: str
    in_place: bool
    warnings: list[Notice]


class CacheEntry(Result):
    kind: str
    path: str
    ref: str | None
    version_id: str | None
    format: Format | None
    without: list[str]
    bytes: int
    used_at: str


class Picture(Result):
    file: str
    episode: int
    frame: int
    camera: str
    format: str
    bytes: int


class Plan(Result):
    plan: str
    branch: str
    created_at: str
    sources: list[str]
    tasks: int
    missing: list[int]
    bytes: int
    change: str
    total_episodes: int
    total_frames: int
    warnings: list[Notice] | None


class StagedTask(Result):
    task: int
    written: bool
    bytes: int


class Affected(Result):
    ref: str
    version_id: str
    component: str
    episodes: list[int] | None


class DamagedFile(Result):
    file: str
    problem: str
    affects: list[Affected]


class Verification(Result):
    ok: bool
    versions: list[str]
    files: int
    bytes: int
    damage: list[DamagedFile]


class MendedFile(Result):
    file: str
    action: Literal["restored", "rebuilt"]
    set_aside: str | None
    shared: bool


class Repair(Result):
    ok: bool
    mended: list[MendedFile]
    lost: list[DamagedFile]
    unverified: list[str]
    dry_run: bool


class Renaming(Result):
    dataset: str
    from_: str
    versions: int
    dry_run: bool


class Removal(Result):
    dataset: str
    versions: int
    files: int
    bytes: int
    dry_run: bool


class Collection(Result):
    dropped: list[Version]
    revoked: list[str]
    files: int
    bytes: int
    metadata_bytes: int
    dry_run: bool
