import { userInfo } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { removeTree } from '../../../src/system/remove.js';
import { AGENTS, installed, playRound, setEnv } from './round.js';

const agents = Object.keys(AGENTS);
const inHome = (path) => join(process.env.HOME, path);

const GO = {
  'go.mod': 'module example.com/walk\n\ngo 1.19\n\nrequire github.com/google/btree v1.1.3\n',
  'walk.go': `package walk

import "github.com/google/btree"

func Steps() int { return btree.New(2).Len() + 100 }
`,
  'walk_test.go': `package walk

import "testing"

func TestSteps(t *testing.T) { t.Logf("steps=%d", Steps()) }

func BenchmarkSteps(b *testing.B) {
	b.ReportMetric(float64(Steps()), "ns/op")
}
`,
};

// Go makes the folders of its modules read-only.
afterAll(() => removeTree(inHome('go')));

test.for(agents)('Go modules, with an agent of the kind %s', { timeout: 600_000 }, async (agent, context) => {
  const cwd = await installed(context, 'go', GO, 'go mod tidy && go mod download');
  // With -x, Go prints each command that it runs. An agent's program has the user's own cache, which is empty here.
  const compiled = 'go test -x 2>&1 | grep -o -- "compile .* -p [^ ]*" | sed "s/.* /compiled:/" && go test -v';
  const printed = await playRound(cwd, {
    agent,
    benchmark: "go test -run '^$' -bench . -benchtime 1x",
    guard: 'go test ./...',
    edited: 'walk.go',
    check: agent === 'api' ? compiled : 'go test -v',
    outside: [inHome('go/pkg/mod')],
  });
  if (agent !== 'api') return;
  expect(printed).toContain('compiled:example.com/walk');
  expect(printed).not.toMatch(/compiled:(runtime|testing|github)/);
});

const CARGO = {
  '.gitignore': 'target\n',
  'Cargo.toml': '[package]\nname = "walk"\nversion = "1.0.0"\nedition = "2021"\n\n[dependencies]\nitoa = "=1.0.11"\n',
  'src/lib.rs': 'pub fn steps() -> String {\n    itoa::Buffer::new().format(100).to_owned()\n}\n',
  'examples/bench.rs': 'fn main() {\n    println!("{}", walk::steps());\n}\n',
  'tests/walk.rs': '#[test]\nfn steps() {\n    println!("steps={}", walk::steps());\n}\n',
};

test.for(agents)('Cargo, with an agent of the kind %s', async (agent, context) => {
  // The toolchains of rustup stay in the real home folder.
  setEnv({ RUSTUP_HOME: join(userInfo().homedir, '.rustup') });
  const cwd = await installed(context, 'cargo', CARGO, 'cargo build');
  await playRound(cwd, {
    agent,
    benchmark: 'cargo run -q --release --example bench',
    guard: 'cargo test',
    edited: 'src/lib.rs',
    check: 'cargo test -- --nocapture',
    outside: [inHome('.cargo/registry')],
  });
});

const artifact = (tag, group, name, version) =>
  `<${tag}><groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version></${tag}>`;

const MAVEN = {
  '.gitignore': 'target\n',
  'pom.xml': `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>walk</artifactId><version>1.0-SNAPSHOT</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>${artifact('dependency', 'junit', 'junit', '4.13.2')}</dependencies>
</project>
`,
  'src/main/java/Walk.java': 'public class Walk {\n  static int steps() { return 100; }\n}\n',
  'src/main/java/WalkBenchmark.java':
    'public class WalkBenchmark {\n  public static void main(String[] args) { System.out.println(Walk.steps()); }\n}\n',
  'src/test/java/WalkTest.java':
    'public class WalkTest {\n  @org.junit.Test public void steps() { System.out.println("steps=" + Walk.steps()); }\n}\n',
};

test.for(agents)('Maven, with an agent of the kind %s', { timeout: 600_000 }, async (agent, context) => {
  // Java does not read HOME. The second flag only makes Maven start sooner.
  setEnv({ MAVEN_OPTS: `-Duser.home=${process.env.HOME} -XX:TieredStopAtLevel=1` });
  const cwd = await installed(context, 'mvn', MAVEN, 'mvn -B -q install');
  await playRound(cwd, {
    agent,
    benchmark: 'mvn -B -q compile >&2 && java -cp target/classes WalkBenchmark',
    guard: 'mvn -B -q test',
    edited: 'src/main/java/Walk.java',
    check: 'mvn -B -q test && { mvn -B -q install -DskipTests || echo The repository is read-only; }',
    outside: [inHome('.m2')],
  });
});
