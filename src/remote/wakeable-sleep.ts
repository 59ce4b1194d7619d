/** A sleep that `wake` ends early. If nothing is waiting, `wake` makes the next `wait` return at once. */
export class WakeableSleep {
  private woken = false;
  private endSleep: (() => void) | undefined;

  readonly wake = (): void => {
    this.woken = true;
    this.endSleep?.();
  };

  /** Returns whether it was woken. */
  async wait(ms: number): Promise<boolean> {
    if (!this.woken) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.endSleep = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    const { woken } = this;
    this.woken = false;
    this.endSleep = undefined;
    return woken;
  }
}
