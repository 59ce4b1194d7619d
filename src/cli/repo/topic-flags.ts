/** The flags of every repo command. */
export interface TopicFlags {
  repo?: string;
  topic?: string;
  slug?: string;
  json?: boolean;
}
