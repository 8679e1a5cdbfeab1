# Answer a question from the web, in research/report.md. It needs a search service: see docs/web.md.
#
#   berth pipeline examples/research.yaml --input question="When is SQLite's WAL mode a bad choice?"
#
# The check is written here and not in a script beside the report, where a model could change it.
inputs: [question]
steps:
  - id: search
    toolsets: [web]
    tool_limits: {web_search: 5, web_extract: 0}
    task: |
      Search the web, at most five times, for sources on this question: {{inputs.question}}
      Answer with up to eight URLs, one a line. Prefer primary sources, and include any that disagree.

  - id: collect
    needs: [search]
    toolsets: [web, file]
    tool_limits: {web_search: 0}
    task: |
      Collect evidence on this question: {{inputs.question}}
      Read these pages with web_extract:
      {{steps.search.answer}}
      Write the passages that matter to research/notes.md, word for word and with nothing left out
      of their middle. Name no page that you could not read. Give each in this form:

      > The passage.
      Source: https://example.com/page

  - id: validate
    needs: [collect]
    toolsets: [terminal, file]
    task: |
      Validate research/notes.md, which holds evidence on this question: {{inputs.question}}
      The pages are in the folder $BERTH_FETCHED, where index.tsv names the file of each URL.
      Read each passage where it stands. Mend one that is misquoted, and remove one that is out of
      context or beside the point. In your answer, say where sources disagree or are weak.
    verify:
      - rm -f research/report.md # that of an earlier question; a check's changes are not kept
      # It fails unless each URL in the notes and the report was fetched, and each quotation is on a page
      # that is cited in its paragraph or list item. A quotation is a > block, or words in double quotes.
      - &check |
        # the check of URLs and quotations
        [ -e research/report.md ] && set -- research/report.md || set --
        LC_ALL=C awk '
          function plain(text) {
            gsub(/“|”/, "\"", text); gsub(/‘|’/, "\047", text); gsub(/`/, "", text); gsub(/[ \t\r]+/, " ", text)
            sub(/^ /, "", text); sub(/ $/, "", text)
            return text
          }
          function unlinked(text) { gsub(/\]\(http[^ )]*\)/, "", text); gsub(/[][]/, "", text); return text }
          # By halves, since adding line to line takes minutes for a long page.
          function join(lines, from, to,  half) {
            half = int((from + to) / 2)
            return from >= to ? lines[from] : join(lines, from, half) " " join(lines, half + 1, to)
          }
          function has(page, quote) {
            if (!(page in text)) text[page] = join(line, first[page], last[page]) "\n" join(bare, first[page], last[page])
            return index(text[page], quote)
          }
          function fail(why) { print file ":" start ": " why; failed = 1 }

          # cite returns the pages of a URL, which punctuation or a fragment may follow.
          function cite(url,  whole) {
            sub(/#.*/, "", url); whole = url; cited[file]++
            while (!(url in pages) && url ~ /[]).,;:!?*_\047]$/) url = substr(url, 1, length(url) - 1)
            if (url in pages) return pages[url]
            fail("this URL was never fetched: " whole)
            return ""
          }
          function confirm(quote, sources,  n, list) {
            quote = plain(quote); quotes++
            sub(/[.,]$/, "", quote) # which may belong to the sentence around it
            for (n = split(sources, list, " "); n > 0; n--) if (has(list[n], quote)) return
            fail("this quotation is on no page that is cited with it: " quote)
          }
          function finish(  rest, sources, n, i, parts) {
            rest = prose = plain(prose); gsub(/\]\(|—/, " ", rest)
            while (match(rest, /[Hh][Tt][Tt][Pp][Ss]?:\/\/[^ <>"|]+/)) {
              sources = sources cite(substr(rest, RSTART, RLENGTH)); rest = substr(rest, RSTART + RLENGTH)
            }
            block = plain(block)
            if (block ~ /^".*"$/) block = substr(block, 2, length(block) - 2)
            if (block != "") confirm(block, sources)
            n = split(prose, parts, "\"")
            for (i = 2; i <= n; i += 2) if (parts[i] != "") confirm(parts[i], sources)
            prose = block = start = ""
          }

          BEGIN { for (i = 1; i < ARGC; i++) if (ARGV[i] ~ /\.md$/) cited[ARGV[i]] = 0 }
          FILENAME ~ /\.tsv$/ { next }
          FILENAME ~ /\.txt$/ && FNR == 1 { first[++count] = kept + 1; for (i = 1; i <= NF; i++) pages[$i] = pages[$i] " " count; next }
          FILENAME ~ /\.txt$/ { sub(/^(> )+/, ""); if (NF) { line[++kept] = plain($0); bare[kept] = unlinked(line[kept]) } last[count] = kept; next }

          { sub(/\r$/, ""); sub(/^\357\273\277/, ""); quoted = /^ *>/ && !/^ *> *(--|—|Source:)/ }
          FNR == 1 || prose != "" && (!NF || quoted || /^ *([-*+]|[0-9]+\.) /) { finish() }
          FNR == 1 { file = FILENAME }
          NF && start == "" { start = FNR }
          quoted { sub(/^ *>/, ""); block = block " " $0; next }
          NF { prose = prose " " $0 }

          END {
            finish(); start = 1
            for (file in cited) if (!cited[file]) fail("it cites nothing")
            if (!failed) print "Every cited URL was fetched, and all " quotes + 0 " quotations are on their pages."
            exit failed
          }
        ' "$BERTH_FETCHED"/* research/notes.md "$@"

  - id: synthesise
    needs: [validate]
    toolsets: [file]
    task: |
      Write research/report.md, which answers this question from research/notes.md alone: {{inputs.question}}
      A reviewer of the notes says: {{steps.validate.answer}}
      Give the answer first, then the evidence, then what is unknown. A program will check that each
      URL was really fetched and that each quotation is on its page. So copy quotations exactly, use
      double quotes and > for nothing else, and put the URL of each in the same paragraph.
    verify: test -s research/report.md

  - id: check
    needs: [synthesise]
    run: *check
