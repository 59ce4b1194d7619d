# The team puts breaking changes first, under "Upgrade notes". The skill does not say so, and three tasks show it.
skill_id: release-notes
version: '1.0'
tasks:
  - id: csv-export
    prompt: |
      Write the release notes for 3.1.0. The commits:
      feat: export invoices as CSV (#301)
      test: cover the exporter
    judge:
      type: contains
      expected: [Release 3.1.0, Added, '(#301)']
  - id: hides-chores
    prompt: |
      Write the release notes for 3.1.1. The commits:
      fix: totals ignored discounts (#305)
      ci: cache the Docker layers
    judge:
      type: regex
      pattern: '^(?![\s\S]*Docker)[\s\S]*Fixed[\s\S]*\(#305\)'
  - id: no-empty-group
    holdout: true
    prompt: |
      Write the release notes for 3.1.2. The commits:
      fix: crash on an empty cart (#309)
    judge:
      type: regex
      pattern: '^(?![\s\S]*(Added|Changed))[\s\S]*Release 3\.1\.2'
  - id: dropped-runtime
    prompt: |
      Write the release notes for 4.0.0. The commits:
      feat!: drop support for Node 18 (#320)
      feat: add a dark theme (#322)
    judge:
      type: regex
      pattern: 'Upgrade notes[\s\S]*#320[\s\S]*Added'
  - id: renamed-flag
    prompt: |
      Write the release notes for 5.0.0. The commits:
      fix: wrong date in reminders (#341)
      feat!: rename --out to --output (#340)
    judge:
      type: regex
      pattern: 'Upgrade notes[\s\S]*#340[\s\S]*Fixed'
  - id: removed-endpoint
    holdout: true
    prompt: |
      Write the release notes for 6.0.0. The commits:
      refactor!: remove the /v1 endpoints (#355)
      fix: retry failed webhooks (#357)
    judge:
      type: regex
      pattern: 'Upgrade notes[\s\S]*#355[\s\S]*Fixed'
