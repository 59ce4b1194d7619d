import type { Probe } from '../../measure/outputs/output-checks.js';
import { asPawlError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { onceEach } from '../../system/once.js';
import type { Topic } from '../state/topic.js';
import { changedSettings, describeSettingChange, needsConsent, type SettingChange } from './consent-rules.js';
import { type Goal, parseGoal } from './goal.js';
import { DEFAULT_HARNESS, type Harness, parseHarness } from './harness.js';
import { readIdeas } from './ideas.js';
import { readProbes } from './probes.js';
import { readSettings, type Settings } from './settings.js';

/** The `config/` folder. */
export class Config {
  /** The settings in force. */
  settings: Settings;
  goal: Goal;
  harness: Harness;
  ideas: string[];
  /** Empty if the setting `probes` is off. */
  probes: Probe[];
  /** The settings as last read, which may hold changes that wait for the next start. */
  private written: Settings;
  private readonly warnOnce: (message: string) => void;

  /** Throws if any file is invalid. */
  constructor(
    private readonly topic: Topic,
    private readonly warn: (message: string) => void,
  ) {
    this.warnOnce = onceEach(warn);
    this.written = this.readSettings();
    this.settings = this.written;
    this.goal = this.readGoal();
    this.harness = this.readHarness();
    this.ideas = readIdeas(topic);
    this.probes = this.readProbes();
  }

  /** Rereads the files, and returns the settings that changed. For an invalid file, its last valid version stays. */
  reload(): SettingChange[] {
    this.goal = this.orLastValid(() => this.readGoal(), this.goal);
    this.harness = this.orLastValid(() => this.readHarness(), this.harness);
    this.ideas = this.orLastValid(() => readIdeas(this.topic), [], 'Until then, no idea in it is used.');
    this.probes = this.orLastValid(() => this.readProbes(), this.probes);
    const written = this.orLastValid(() => this.readSettings(), this.written);
    const waiting = changedSettings(this.settings, written).filter((change) => needsConsent(change, 'during a run'));
    const changes = changedSettings(this.written, written).map((change) => ({
      ...change,
      applied: !waiting.some(({ field }) => field === change.field),
    }));
    for (const change of changes.filter(({ applied }) => !applied)) {
      this.warn(
        `settings.json changed during the run (${describeSettingChange(change)}). An agent can write there too, so this waits for the next start and your consent.`,
      );
    }
    this.settings = { ...written, ...Object.fromEntries(waiting.map(({ field }) => [field, this.settings[field]])) };
    this.written = written;
    return changes;
  }

  /** Whether `settings.json` is valid and has no change that waits for consent. */
  isInForce(): boolean {
    const written = this.orLastValid<Settings | undefined>(() => this.readSettings(), undefined);
    return written !== undefined && changedSettings(this.settings, written).length === 0;
  }

  private readSettings(): Settings {
    const { settings, warnings } = readSettings(this.topic.paths.settings_path);
    for (const warning of warnings) this.warnOnce(warning);
    return settings;
  }

  private readGoal(): Goal {
    return parseGoal(readText(this.topic.paths.goal_path) ?? '', this.topic.paths.goal_path);
  }

  private readHarness(): Harness {
    return parseHarness(readText(this.topic.paths.harness_path) ?? DEFAULT_HARNESS);
  }

  private readProbes(): Probe[] {
    return this.settings.probes ? readProbes(this.topic) : [];
  }

  private orLastValid<T>(read: () => T, last: T, effect = 'The last valid version stays in force.'): T {
    try {
      return read();
    } catch (error) {
      const fault = asPawlError(error);
      if (!fault) throw error;
      this.warnOnce(`${fault.message}\n${effect}`);
      return last;
    }
  }
}
