/** A sleep that `wake` ends early. If nothing is waiting, `wake` makes the next `wait` return at once. */
export class WakeableSleep {
  private woken = false;
  private endSleep: (() => void) | undefined;

  readonly wake = (): void => {
    this.woken = true;
    this.endSleep?.();
  };

  async wait(ms: number): Promise<void> {
    if (!this.woken) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.endSleep = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    this.woken = false;
    this.endSleep = undefined;
  }
}
