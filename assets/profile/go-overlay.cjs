// Writes an overlay, with which Go builds each `main` function so that it profiles itself. The checkout is not touched,
// and every line keeps its number.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { textOf, top, tracked } = require('./sources.cjs');

const folder = process.env.PAWL_PROFILE;
const IMPORTS = '; import (pawlos "os"; pawlpprof "runtime/pprof"; pawlstrconv "strconv")';
const MAIN = /^func main\(\) \{/gm;

// A program that outlasts this run in a build folder finds no PAWL_PROFILE, and then runs as usual.
const FUNCTIONS = `
func pawlStart() func() {
	if folder := pawlos.Getenv("PAWL_PROFILE"); folder != "" {
		if file, err := pawlos.Create(folder + "/samples/" + pawlstrconv.Itoa(pawlos.Getpid()) + ".pprof"); err == nil {
			pawlpprof.StartCPUProfile(file)
		}
	}
	return pawlpprof.StopCPUProfile
}

func pawlExit(exit func(int)) func(int) {
	return func(code int) { pawlpprof.StopCPUProfile(); exit(code) }
}
`;

const Replace = {};
for (const [index, file] of [...tracked].entries()) {
  if (!file.endsWith('.go') || file.endsWith('_test.go')) continue;
  const text = textOf(file);
  // A second match would be in a string, such as the template of a generator.
  if (/^package (\w+)/m.exec(text)?.[1] !== 'main' || text.match(MAIN)?.length !== 1) continue;
  const hooked = text
    .replace(/^package main/m, `$&${IMPORTS}`)
    .replace(MAIN, '$& defer pawlStart()();')
    .replace(/(?<=^\s*|[{;] )os\.Exit\(/gm, 'pawlExit(os.Exit)(');
  const copy = join(folder, `main-${index}.go`);
  writeFileSync(copy, hooked + FUNCTIONS);
  Replace[join(top, file)] = copy;
}
writeFileSync(join(folder, 'overlay.json'), JSON.stringify({ Replace }));
