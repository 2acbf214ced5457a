// Checks that run inside a page, in any browser. Each returns the faults that it finds.
window.faults = (() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const named = (elements) => [...new Set(elements.map((one) => one.outerHTML.slice(0, 120)))].slice(0, 5);
  const style = getComputedStyle;
  const CONTROLS = "a[href], button, input, select, summary";
  const root = document.documentElement;

  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  function luminance(colours) {
    for (const colour of ["#fff", ...colours]) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((x) => ((x / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }
  const behind = (one) => (one ? [...behind(one.parentElement), style(one).backgroundColor] : []);
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  function contrast(one) {
    const ink = one instanceof SVGElement ? style(one).fill : style(one).color;
    const [a, b] = [luminance(behind(one)), luminance([...behind(one), ink])];
    return Math.max(a / b, b / a);
  }

  const seen = new Set();
  addEventListener("keyup", () => {
    const { outlineStyle, outlineWidth } = style(document.activeElement);
    if (outlineStyle !== "none" && parseFloat(outlineWidth) >= 2) seen.add(document.activeElement);
  });

  const PAGE_HEIGHT = 940; // Of letter paper, inside our margins.
  return {
    sideways: () => (root.scrollWidth > root.clientWidth ? [`${root.scrollWidth} px wide`] : []),
    faint: () => named(all("body *").filter((one) => hasText(one) && contrast(one) < 4.5)),
    tabStops: () => all(`${CONTROLS}, [tabindex], .scroll`).length,
    unreached: () => named(all(CONTROLS).filter((one) => !one.disabled && !seen.has(one))),
    mouseOnly: () => named(all("body *").filter((one) =>
      style(one).cursor === "pointer" && !one.closest(`${CONTROLS}, label`) && !one.querySelector(CONTROLS))),
    // No driver shows Firefox's printed layout, so this applies the rules for print to the screen.
    layOutForPrint() {
      for (const rule of document.styleSheets[0].cssRules) {
        if (rule.media) rule.media.mediaText = rule.media.mediaText.replace("screen", "speech").replace("print", "all");
      }
    },
    clipped: () => named(all("main, .card, .scroll, pre").filter((one) =>
      one.scrollWidth > one.clientWidth + 1 || (style(one).overflowY !== "visible" && one.scrollHeight > one.clientHeight + 1))),
    leavingFirstPageBlank: () => named(all("main *").filter((one) => {
      const [top, bottom] = ["top", "bottom"].map((side) => one.getBoundingClientRect()[side] + scrollY);
      return style(one).breakInside === "avoid" && top < PAGE_HEIGHT / 2 && bottom > PAGE_HEIGHT;
    })),
    unshaded: () => named(all("main *").filter((one) => style(one).printColorAdjust !== "exact")),
    folded: () => named(all("details").filter((one) => !one.lastElementChild.checkVisibility())),
  };
})();
