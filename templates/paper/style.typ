// The look of the paper and its supplement. `typst compile paper.typ` builds the PDF again.

#let ink = rgb("#1b2028")
#let soft = rgb("#59626f")
#let rule = rgb("#c9ced6")
#let accent = rgb("#1d5c99")
#let second = rgb("#b4501e")

// Names and digests have no spaces, so give a long one places to break. No character is added to it.
#let pieces(word) = {
  let parts = word.matches(regex("[^_/.:=+-]+[_/.:=+-]*|[_/.:=+-]+")).map(part => part.text.clusters())
  parts.map(part => if part.len() > 22 { part.chunks(8).map(array.join) } else { part.join() }).flatten()
}
#let breakable(word) = pieces(word.text).join(box())

#let digest(hex) = text(font: "DejaVu Sans Mono", size: 0.8em, hex.clusters().chunks(8).map(array.join).join(box()))

#let callout(colour, body) = block(
  width: 100%,
  inset: (left: 10pt, y: 3pt),
  stroke: (left: 2pt + colour),
  above: 1.1em,
  below: 1.1em,
  { set par(justify: false); set text(hyphenate: false); body },
)
#let lead(body) = callout(accent, text(size: 1.15em, body))
#let finding(about, ..sentences) = callout(accent, {
  block(sticky: true, below: 0.7em, text(size: 9pt, fill: soft, about))
  sentences.pos().map(par).join()
})
#let caution(body) = callout(second, body)
#let absent(body) = par(justify: false, text(fill: soft, style: "italic", hyphenate: false, body))

#let facts(..lines) = {
  set par(justify: false)
  set text(hyphenate: false)
  show regex("\S{14,}"): breakable
  grid(
    columns: (24%, 1fr),
    column-gutter: 1em,
    row-gutter: 0.8em,
    ..lines.pos().map(((label, body)) => (text(fill: soft, label), body)).flatten(),
  )
}

#let caption(kind, number, title) = block(sticky: true, below: 0.7em, {
  set par(justify: false)
  text(size: 9.5pt, if number == none { strong(title) } else [*#kind #number.* #title])
})
#let remark(body) = if body != none {
  block(above: 0.7em, below: 1.5em, { set par(justify: false); text(size: 8.5pt, fill: soft, body) })
}

// The widths that a column can have, from the narrowest to that at which not even its title wraps.
#let _range(title, cells, numeric) = {
  let widest(bodies) = calc.max(0pt, ..bodies.map(body => measure(body).width)) + 0.5pt
  let unbroken(cell) = cell.split().map(word => if word.clusters().len() < 14 { word } else { pieces(word) })
  let whole = widest(cells)
  let least = calc.max(
    widest(title.split().map(pieces).flatten().map(strong)),
    calc.min(whole, if numeric { 90pt } else { 55pt }),
    if whole < 55pt { 0pt } else {
      widest(cells.map(cell => if type(cell) == str { unbroken(cell) } else { box(width: calc.min(whole, 95pt)) }).flatten())
    },
  )
  let whole = calc.max(least, whole)
  (least: least, easy: calc.clamp(110pt.pt(), least.pt(), whole.pt()) * 1pt, cells: whole, most: calc.max(whole, widest((strong(title),))))
}

// Share out the room: first so that cells need not wrap, then so that titles need not.
#let _widths(ranges, room) = {
  let widths = ranges.map(range => range.least)
  for goal in ("easy", "cells", "most") {
    let wants = ranges.zip(widths).map(((range, width)) => range.at(goal) - width)
    // The small wants are met whole, so that one long column does not make all the others wrap.
    let left = wants.filter(want => want > 0pt).len()
    for (index, want) in wants.enumerate().filter(pair => pair.last() > 0pt).sorted(key: pair => pair.last()) {
      widths.at(index) += calc.min(want, calc.max(0pt, room - widths.sum()) / left)
      left -= 1
    }
  }
  widths
}

// A table is never cut off: it runs on over pages, and columns that do not fit go to a further part.
#let data(number: none, title: none, note: none, header: (), numeric: (), ..rows) = {
  let rows = rows.pos()
  let gap = if header.len() > 9 { 6pt } else { 8pt }
  set text(size: if header.len() > 7 { 8pt } else { 9pt }, hyphenate: false, number-width: "tabular")
  set par(justify: false, leading: 0.45em)
  show regex("\S{14,}"): breakable
  block(above: 1.6em, below: 1.6em, layout(page => {
    let ranges = header.enumerate().map(((i, title)) => _range(title, rows.map(row => row.at(i)), i in numeric))
    let fits(part, width) = part.map(i => ranges.at(i).at(width) + gap).sum() <= page.width + gap
    let parts = (range(header.len()),)
    if not fits(parts.first(), "least") {
      parts = ((0,),)
      for index in range(1, header.len()) {
        if not fits(parts.last() + (index,), "easy") { parts.push((0,)) }
        parts.last().push(index)
      }
    }
    for (count, part) in parts.enumerate() {
      let room = page.width - gap * (part.len() - 1)
      let widths = _widths(part.map(i => ranges.at(i)), room)
      let spare = calc.min(2 * gap, calc.max(0pt, room - widths.sum()) / calc.max(1, part.len() - 1))
      let indent(x) = if x == 0 { 0pt } else { gap + spare }
      let body = {
        if title != none { caption("Table", number, if count == 0 { title } else [#title, further columns]) }
        table(
          columns: widths.enumerate().map(((x, width)) => width + indent(x)),
          inset: (x, _) => (left: indent(x), right: 0pt, y: 3.4pt),
          align: (x, y) => (if part.at(x) in numeric { right } else { left }) + (if y == 0 { bottom } else { top }),
          stroke: (_, y) => if y == 0 { (top: 0.7pt + ink, bottom: 0.5pt + ink) } else { (bottom: 0.25pt + rule) },
          table.header(..part.map(i => strong({ show regex("\S+"): breakable; header.at(i) }))),
          ..rows.map(row => part.map(i => row.at(i))).flatten(),
        )
        if count + 1 == parts.len() { remark(note) }
      }
      let long = rows.len() > 12 or measure(body, width: page.width).height > 80mm
      block(above: 1.6em, breakable: long, body)
    }
  }))
}

// Several files are the strips of one tall figure. The first, its axis, repeats on each page.
#let chart(number: none, title: none, note: none, ..files) = {
  let (first, ..rest) = files.pos().map(file => image(file, width: 100%, alt: title))
  block(above: 1.5em, below: 1.5em, breakable: rest != (), {
    caption("Figure", number, title)
    if rest == () { first } else { grid(columns: 100%, grid.header(first), ..rest.map(grid.cell.with(breakable: false))) }
    remark(note)
  })
}

#let contents() = {
  set text(size: 9.5pt)
  block(above: 1.5em, outline(title: none, depth: 2, indent: 1.6em))
}

#let picture(file, alt) = box(layout(page => {
  let natural = measure(image(file))
  let fit = calc.min(1, page.width / natural.width, 200mm / natural.height)
  image(file, width: natural.width * fit, alt: alt)
}))

#let edition(title: "", kind: none, authors: (), imprint: (), date: none, keywords: (), abstract: none, body) = {
  let full = if kind == none { title } else { title + ": " + kind }
  set document(title: full, author: authors.map(author => author.name), date: date, keywords: keywords)
  set text(font: "Libertinus Serif", size: 10.5pt, fill: ink, lang: "en", region: "gb")
  set smartquote(enabled: false)
  set par(justify: true, leading: 0.6em, spacing: 1em)
  set page(paper: "a4", margin: (x: 24mm, top: 24mm, bottom: 26mm), footer: context {
    set text(size: 8.5pt, fill: soft)
    grid(columns: (1fr, auto), column-gutter: 2em, (kind, imprint.first()).filter(part => part != none).join(" · "), counter(page).display())
  })
  set heading(numbering: (..n) => if n.pos().len() < 3 { numbering("1.1", ..n) })
  show heading: it => {
    set par(justify: false)
    set text(size: (13.5pt, 11.5pt, 10.5pt).at(calc.min(it.level, 3) - 1), weight: 600, hyphenate: false)
    let number = if it.numbering != none and it.level < 3 { counter(heading).display(it.numbering) + h(0.7em) }
    block(above: if it.level == 1 { 22pt } else { 16pt }, below: 9pt, sticky: true, number + it.body)
  }
  show regex("\S{28,}"): breakable
  show link: set text(fill: accent)
  show raw: set text(font: "DejaVu Sans Mono")
  show raw.where(block: true): it => block(width: 100%, fill: luma(246), inset: 7pt, { set par(justify: false); it })
  show quote.where(block: true): it => callout(rule, it.body)
  set list(indent: 0.4em)
  set enum(indent: 0.4em)

  {
    set par(justify: false)
    set text(hyphenate: false)
    if kind != none { block(below: 12pt, text(size: 12pt, fill: soft, smallcaps(kind))) }
    block(below: 16pt, par(leading: 0.45em, text(size: 21pt, weight: 600, title)))
    if authors != () {
      block(below: 14pt, grid(columns: (1fr,) * calc.min(3, authors.len()), gutter: 12pt, ..authors.map(author => {
        text(size: 11.5pt, author.name)
        for detail in author.details { linebreak() + text(size: 9pt, fill: soft, detail) }
      })))
    }
    block(below: 10pt, text(size: 9.5pt, fill: soft, imprint.join(" · ")))
    line(length: 100%, stroke: 0.5pt + rule)
  }
  if abstract != none { par[*Abstract.* #abstract] }
  if keywords != () and kind == none { par(text(size: 9.5pt)[*Keywords.* #keywords.join(", ")]) }
  body
}
