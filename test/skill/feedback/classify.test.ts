import { expect, test } from 'vitest';
import { classify } from '../../../src/skill/feedback/classify.js';
import { maskSnippet } from '../../../src/skill/feedback/mask.js';
import { Rates } from '../../../src/skill/feedback/rates.js';

const MESSAGES = {
  correction: [
    'No, use tabs',
    'thats wrong',
    'That’s not what I asked for',
    "It still doesn't work",
    'Undo that',
    'You forgot the totals',
    'Try again',
    "This isn't right. Thanks anyway",
    '不对，日期格式错了',
    '这不是我要的',
    '漏了最后一列',
    '撤销刚才的修改',
  ],
  partial: [
    'Thanks, but the totals are off',
    'Almost, the date needs a year',
    'Good. You missed a row',
    '可以，但是表头没了',
    '不错，不过太长了',
  ],
  acceptance: [
    'Great, no errors now',
    'Nothing wrong with it',
    'LGTM',
    'Thanks, now fix the error in login',
    "Perfect. Don't forget to commit",
    '很好，没有问题了',
    '没错',
    '不错',
  ],
  nothing: [
    'Now write the release notes',
    'Note the latest numbers',
    "What's wrong with the build?",
    'Add a test for the message "that is wrong"',
    'Explain this:\n```\nerror: you forgot a semicolon\n```',
    'Tell me if the build is broken',
    'No need to commit',
    '这个函数对不对？',
    '对比一下这两个文件',
    '可以帮我写个测试吗',
  ],
};

test.each(Object.entries(MESSAGES).flatMap(([outcome, texts]) => texts.map((text) => [text, outcome])))(
  '%j is %s',
  (text, outcome) => {
    expect(classify(text)?.outcome ?? 'nothing').toBe(outcome);
  },
);

test("a no that answers the agent's question is not a correction", () => {
  expect(classify('No, keep them', true)).toBeUndefined();
  expect(classify("No, that's wrong", true)?.outcome).toBe('correction');
});

test('secrets are masked, and paths are not', () => {
  const secrets = [
    ['use %', `sk-ant-${'a1B2'.repeat(8)}`],
    ['密钥%不对', `ghp_${'Zx9'.repeat(12)}`],
    ['password: %', 'swordfish'],
    ['DB_PASSWORD=%', 'swordfish'],
    ['密码是%，错了', 'hunter'],
    ['Authorization: Bearer %', 'abc123def456'],
    ['postgres://me:%@db/x', 'swordfish'],
    ['mail %', 'someone@example.com'],
    ['it is %', '9f8e7d6c5b4a39281706f5e4d3c2b1a0'],
  ];
  for (const [text, secret] of secrets) expect(maskSnippet(text.replace('%', secret))).not.toContain(secret.slice(-6));
  const plain = 'No, edit src/components/table/header-row.ts with basic formatting';
  expect(maskSnippet(plain)).toBe(plain);
});

test('a trend needs enough events and a change beyond chance', () => {
  const rate = (earlier, recent) => {
    const rates = new Rates();
    const outcomes = { c: 'correction', p: 'partial', a: 'acceptance' };
    for (const [letters, timestamp] of [
      [earlier, '2026-01-01'],
      [recent, '2026-03-01'],
    ]) {
      for (const letter of letters) rates.add({ skill_id: 's', outcome: outcomes[letter], timestamp });
    }
    return rates.list()[0];
  };
  expect(rate('cp', 'aa')).toMatchObject({ correction_rate: 0.375, trend: 'unknown' });
  expect(rate('cccccca', 'aaaaaac').trend).toBe('improving');
  expect(rate('aaaaaac', 'cccccca').trend).toBe('worsening');
  expect(rate('cccaa', 'ccaaa').trend).toBe('steady');
});
