/** A pause that a message can cut short. A ring while nobody waits ends the next wait at once. */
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
