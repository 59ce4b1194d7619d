export type FeedbackOutcome = 'correction' | 'partial' | 'acceptance';

export interface Reaction {
  outcome: FeedbackOutcome;
  /** A fixed weight for the kind of cue, not a measured probability. */
  confidence: number;
  correction_type: 'rejection' | 'revert' | 'redo' | 'omission' | 'partial' | null;
  dimension_hint: string | null;
}

/** English cues match whole words. Chinese has no spaces to mark them. */
function cues(english: readonly string[], chinese: string, flags = ''): RegExp {
  return new RegExp(`\\b(?:${english.join('|')})(?!\\w)|${chinese}`, flags);
}

const SUBJECT = "(?:that|this|it|these|those|they)(?:'s|'re| is| are| was| were| looks?| seems?)";

/** Praise and plain questions that use the words of a complaint. They are removed before the search for complaints. */
const NEGATED_FAULT = cues(
  [
    '(?:no|zero|without|not any)(?: more| longer)? (?:errors?|problems?|issues?|complaints?|mistakes?|failures?|fails|crashes|broken|missing)',
    "(?:nothing(?:'s| is| was)?|not|isn't) (?:wrong|broken|missing|bad)",
  ],
  '没有?(?:任何|什么|啥)?(?:问题|错误|报错|遗漏|毛病)|没错|不错|不再报错|不报错了',
  'g',
);
const NO_OPINION = cues(
  [
    'no (?:worries|need|rush|thanks|thank you|changes?|idea|matter)',
    "(?:don't|do not|never) (?:forget|undo|revert|redo)",
    "(?:what(?:'s| is| went)|anything|something) wrong",
    'i was wrong',
    'if [^,.!?]{1,80}',
  ],
  '对不对|是不是|行不行|好不好|可不可以|对不起|别忘了|不要忘了|不用了|我[搞弄说写]?错了|如果[^,。!?]{1,40}',
  'g',
);

const COMPLAINTS = [
  [
    'revert',
    cues(
      [
        '(?:undo|revert) (?:that|this|it|those|your|the (?:last )?(?:change|edit)s?)',
        '(?:roll|put|change) (?:it|that) back',
        '^(?:please )?(?:undo|revert)',
      ],
      '撤销|撤回|改回[去来]|恢复原[样状来]|(?:^|请|给我)回滚',
    ),
  ],
  [
    'rejection',
    cues(
      [
        '^(?:no|nope|nah)(?=[,.!:;]| -| no\\b| that| not| you|$)',
        '^(?:wrong|incorrect|stop(?=[,.!]|$))',
        "(?:is|are|was|were|looks?|seems?|still|all|totally|completely|\\w+'[sr]e?) (?:wrong|incorrect|broken)",
        '(?:the|a) wrong',
        `${SUBJECT}(?: still)?(?: not|n't) (?:it|right|correct|good|ok|okay|how|what|the)`,
        'not (?:right|correct|good|great|like that|what i (?:asked|wanted|want|meant|said|need))',
        "(?:doesn't|does not|didn't|did not|don't|won't|isn't|not) (?:work|working|compile|parse|match)",
        'still (?:fails?|failing|crash\\w*|errors?)',
        'you (?:just )?(?:broke|messed|ignored|misunderstood|deleted|removed|dropped|overwrote|leaked|made (?:that|it) up)',
        "you (?:should(?:n't| not)? have|were(?:n't| not)? supposed to)",
        "i (?:already )?(?:told you|said|asked (?:for|you))|i (?:didn't|did not|never) (?:ask|want|say)",
        "why did you|(?:don't|do not) do that",
        "(?:way|far|much|is|\\w+'s) too (?:long|verbose|slow|wordy|short|vague)",
      ],
      '不对(?![外称])|不對|错了|錯了|[搞弄写算]错|是错的|有误|不正确|^不是|不是(?:这样|这个|我要|我想)|^不行|还是(?:不行|报错|失败|有问题)|有问题(?![吗么没])|不能用|不符合|我说的是|我要的是|我没让你|不应该|太(?:啰嗦|长|慢)了?|^不[,。!]',
    ),
  ],
  [
    'redo',
    cues(
      ['try again', 'redo', 'start over', 'do (?:it|that) (?:again|over)'],
      '重新来|重来|重做|重新(?:做|写|生成)|再试一[次下]',
    ),
  ],
  [
    'omission',
    cues(
      [
        "you (?:forgot|missed|skipped|left out|omitted|didn't|did not|haven't)",
        "(?:is|are|\\w+'s|still) (?:missing|incomplete)",
      ],
      '漏了|漏掉|遗漏|缺少|缺了|(?<!减)少了|你忘了|你没有?[加写做改]|不完整',
    ),
  ],
] as const;

const PRAISE = cues(
  [
    '^(?:ok|okay|yes|yep|good|great|nice|cool|correct|exactly)',
    'thanks|thank you|thx|perfect|excellent|awesome|lgtm|ship it|well done|(?:good|great|nice) (?:job|work)',
    'looks? (?:good|great|right|fine|correct)',
    `${SUBJECT} (?:right|correct|good|great|fine)`,
    '(?:that|it|this) work(?:s|ed)|works (?:now|great|fine)',
  ],
  '谢谢|謝謝|多谢|感谢|很好|挺好|太好了|很棒|完美|^(?:好|对|可以)[的了]?(?=[,。! ]|$)|可以了|就是这样|搞定|👍',
);
const NEARLY = cues(
  [
    '^(?:almost|nearly|close(?=,| but)|mostly|partly)',
    'not quite',
    '(?:almost|mostly|partly|nearly) (?:right|correct|there|good|fine)',
  ],
  '差一点|基本(?:可以|对|正确)|大部分[对可]|部分正确',
);
const CONTRAST = cues(['but(?! (?:now|first|next|before))', 'however', 'except'], '但|不过|可是|只是');

const DIMENSIONS = [
  [
    'security',
    cues(['secrets?|passwords?|credentials?|unsafe|insecure|leak\\w*|security|api key'], '安全|密码|密钥|泄[露漏]'),
  ],
  ['trigger_quality', cues(['wrong skill|(?:this|that) skill|trigger\\w*'], '触发|技能')],
  ['efficiency', cues(['slow|verbose|wordy|too long|shorter|concise'], '太慢|啰嗦|太长|冗长|简洁')],
  ['coverage', cues(['forgot|missed|missing|skipped|left out|omitted|incomplete'], '漏|缺|少了|忘了|不完整')],
  [
    'reliability',
    cues(["crash\\w*|fail\\w*|flaky|inconsistent|broke\\w*|(?:n't|not) work\\w*"], '崩溃|报错|失败|不稳定|不能用'),
  ],
] as const;

/** The start of a message, without the code, logs and quotations that were pasted into it. */
export function proseOf(message: string): string {
  return message
    .replace(/```[\s\S]*?(?:```|$)/g, ' ')
    .replace(/^[ \t]*>.*$/gm, ' ')
    .trim();
}

/** Whether the user only told the agent to go on. */
export function isContinueRequest(message: string): boolean {
  return /^(please )?(continue|go on|go ahead|proceed|keep going|继续|请继续)[.!。！]?$/i.test(message.trim());
}

/**
 * What a message says about the work before it, by its wording alone; undefined if it says nothing.
 * @param answering The agent had just asked a question, so a bare yes or no is only an answer.
 */
export function classify(message: string, answering = false): Reaction | undefined {
  const text = proseOf(message)
    .slice(0, 600)
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(/\b(that|doesn|didn|don|isn)([st])\b/g, "$1'$2")
    .replace(/`[^`]*`|"[^"]*"|“[^”]*”/g, ' ')
    .replace(/\s+/g, ' ');
  const reply = answering
    ? text.replace(/^(?:(?:no|nope|yes|yep|ok|okay)\b|不是的?|不(?=[,。!]|$)|好的?|对|可以)[,.!。 ]*/, '')
    : text;
  const opinion = reply.replace(NO_OPINION, '…');
  const rest = opinion.replace(NEGATED_FAULT, '…').trim();
  const complaint = COMPLAINTS.find(([, cue]) => cue.test(rest))?.[0];
  const praised = PRAISE.test(rest) || rest !== opinion.trim();
  const dimension_hint = DIMENSIONS.find(([, cue]) => cue.test(rest))?.[0] ?? 'accuracy';
  const mixed = praised && (CONTRAST.test(rest) || complaint === 'omission');
  if (mixed || NEARLY.test(rest))
    return { outcome: 'partial', confidence: 0.7, correction_type: 'partial', dimension_hint };
  if (complaint) return { outcome: 'correction', confidence: 0.9, correction_type: complaint, dimension_hint };
  return praised ? { outcome: 'acceptance', confidence: 0.8, correction_type: null, dimension_hint: null } : undefined;
}

/** The user moved on to something else without complaining. */
export const MOVED_ON: Reaction = {
  outcome: 'acceptance',
  confidence: 0.3,
  correction_type: null,
  dimension_hint: null,
};
