// NiiVue in place of the still pictures, where the browser has WebGL 2.
const settings = JSON.parse(one("#viewer-settings").textContent);
const AXES = [0, 1, 2];
// Each pane, with the axis that runs through it.
const PANES = all(".live .slice").map((element, place) => ({ element, axis: [1, 2, 0][place] }));
const KEY_STEPS = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1, PageUp: 10, PageDown: -10 };
const WHEEL_PIXELS = 24; // for one slice. A touchpad sends many small movements, and a wheel one large one
let segments; // the whole mask, of which the viewer's drawing holds only the regions on show

async function startViewer() {
  const viewer = new niivue.Niivue({
    isRadiologicalConvention: true,
    sagittalNoseLeft: true,
    isOrientationTextVisible: false, // the page's own letters are left out where the sides are unknown
    crosshairColor: [0.35, 0.62, 0.5, 1],
    crosshairWidth: 0.25,
    crosshairGap: 24,
    dragMode: niivue.DRAG_MODE.pan,
    dragAndDropEnabled: false,
    viewModeHotKey: "",
    clipPlaneHotKey: "",
    cycleClipPlaneHotKey: "",
    loadingText: "",
    logLevel: "error",
  });
  const load = (name, options) =>
    niivue.NVImage.loadFromBase64({ base64: one(`#viewer-${name}`).textContent, name: `${name}.nii.gz`, ...options });
  const [image, labels] = await Promise.all([load("image", { cal_min: 0, cal_max: 255 }), load("labels")]);
  await viewer.attachToCanvas(one("canvas"), false);
  viewer.setCustomLayout([
    { sliceType: niivue.SLICE_TYPE.CORONAL, position: [0, 0, 2 / 3, 1] },
    { sliceType: niivue.SLICE_TYPE.AXIAL, position: [2 / 3, 0, 1 / 3, 1 / 2] },
    { sliceType: niivue.SLICE_TYPE.SAGITTAL, position: [2 / 3, 1 / 2, 1 / 3, 1 / 2] },
  ]);
  viewer.addVolume(image);
  // As a drawing, the mask is shown voxel for voxel.
  viewer.drawOpacity = 0.2;
  viewer.drawRimOpacity = 1;
  // A drawing is held in bytes, and a label may be over 255. So each is drawn as its segment's number.
  const numbers = new Uint8Array(2 ** 16);
  Object.assign(numbers, settings.segments);
  labels.img = labels.img.map((label) => numbers[label]);
  viewer.loadDrawing(labels);
  segments = viewer.drawBitmap.slice();
  return viewer;
}

// A region that is part of another has fewer labels. It keeps its own colour there, and a click chooses it.
const bySize = (first, second) => first.labels.length - second.labels.length;

function paint(viewer) {
  const shown = one("#show-mask").checked ? regions.map((name) => settings.regions[name]) : [];
  const lut = new Uint8ClampedArray(256 * 4);
  // Each region is drawn with one number, so that it has one outline however many labels it has.
  const numbers = new Uint8Array(256);
  shown.sort(bySize).reverse().forEach(({ labels, colour }, place) => {
    for (const label of labels) numbers[settings.segments[label]] = place + 1;
    lut.set([...colour, 255], (place + 1) * 4);
  });
  const drawing = viewer.drawBitmap;
  for (let voxel = 0; voxel < segments.length; voxel++) drawing[voxel] = numbers[segments[voxel]];
  viewer.refreshDrawing(false);
  viewer.drawLut = { lut, labels: [] };
  viewer.refreshColormaps();
  // Interpolated, a label's colour would leak to the next number and outline that structure in black.
  const { gl } = viewer;
  gl.activeTexture(gl.TEXTURE1);
  gl.bindTexture(gl.TEXTURE_2D, viewer.colormapTexture);
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
}

// The crosshair goes to the first region, and the view holds them all.
function frame(viewer, toRegion) {
  const { dimsRAS, pixDimsRAS, extentsMinOrtho: least, extentsMaxOrtho: most } = viewer.back;
  const places = regions.map((name) => settings.regions[name]);
  if (toRegion && places.length) viewer.scene.crosshairPos = viewer.vox2frac(places[0].point);
  if (!places.length || !one("#zoom").checked) return (viewer.scene.pan2Dxyzmm = [0, 0, 0, 1]);
  const start = AXES.map((axis) => Math.min(...places.map((place) => place.start[axis])));
  const stop = AXES.map((axis) => Math.max(...places.map((place) => place.stop[axis])));
  const sizes = AXES.map((axis) => dimsRAS[axis + 1] * pixDimsRAS[axis + 1]);
  const wanted = AXES.map((axis) => settings.margin * (stop[axis] - start[axis]) * pixDimsRAS[axis + 1]);
  const zoom = Math.max(1, Math.min(...AXES.map((axis) => sizes[axis] / Math.max(settings.narrowest, wanted[axis]))));
  const pan = AXES.map((axis) => {
    const half = 1 / (2 * zoom);
    const centre = Math.min(Math.max((start[axis] + stop[axis]) / 2 / dimsRAS[axis + 1], half), 1 - half);
    return (least[axis] + most[axis]) / 2 - zoom * (least[axis] + centre * (most[axis] - least[axis]));
  });
  viewer.scene.pan2Dxyzmm = [...pan, zoom];
}

function chooseAtCrosshair(viewer) {
  const [x, y, z] = viewer.frac2vox(viewer.scene.crosshairPos);
  const [, width, depth] = viewer.back.dimsRAS;
  const segment = segments[x + width * (y + depth * z)];
  const [found] = Object.entries(settings.regions)
    .filter(([name]) => name !== "brain" && name !== "icv")
    .filter(([, region]) => region.labels.some((label) => settings.segments[label] === segment))
    .sort(([, first], [, second]) => bySize(first, second));
  if (found) choose(one(`.chip[data-evidence="${found[0]}"]`), false);
}

function paneAt({ clientX: x, clientY: y }) {
  return PANES.find(({ element }) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return left <= x && x <= right && top <= y && y <= bottom;
  });
}

function showPositions(viewer) {
  const voxel = viewer.frac2vox(viewer.scene.crosshairPos);
  for (const { element, axis } of PANES) {
    const [slice, count] = [voxel[axis] + 1, viewer.back.dimsRAS[axis + 1]];
    Object.assign(element, { ariaValueNow: slice, ariaValueMax: count });
    element.querySelector(".position").textContent = `${slice} / ${count}`;
  }
}

// NiiVue's own wheel zooms wherever dragging pans, and its keys work only under the pointer. So neither reaches it.
function connectSlicing(viewer) {
  const step = (pane, slices) => viewer.moveCrosshairInVox(...AXES.map((axis) => (axis === pane.axis ? slices : 0)));
  let scrolled = 0;
  const onWheel = (event) => {
    event.stopPropagation();
    const pane = paneAt(event);
    if (event.ctrlKey || !pane) return; // with Ctrl, the browser zooms the page
    event.preventDefault();
    scrolled += event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * WHEEL_PIXELS;
    if (Math.abs(scrolled) < WHEEL_PIXELS) return;
    step(pane, -Math.sign(scrolled));
    scrolled = 0;
  };
  one(".live").addEventListener("wheel", onWheel, { capture: true, passive: false });
  for (const pane of PANES) {
    pane.element.addEventListener("keydown", (event) => {
      if (!(event.key in KEY_STEPS) || event.altKey || event.metaKey) return;
      event.preventDefault();
      step(pane, KEY_STEPS[event.key]);
    });
  }
  one("canvas").tabIndex = -1;
  one("canvas").addEventListener("pointerup", (event) => setTimeout(() => paneAt(event)?.element.focus({ preventScroll: true })));
  viewer.onLocationChange = () => showPositions(viewer);
}

async function connectViewer() {
  if (!one("canvas").getContext("webgl2", { alpha: true, antialias: false })) return "stills";
  const viewer = await startViewer();
  const update = (reframe, toRegion) => {
    paint(viewer);
    if (reframe) frame(viewer, toRegion);
    viewer.drawScene();
    showPositions(viewer);
  };
  connectSlicing(viewer);
  document.addEventListener("regions", ({ detail }) => update(detail.move, detail.move));
  one("#show-mask").addEventListener("change", () => update(false));
  one("#zoom").addEventListener("change", () => update(true, false));
  one("canvas").addEventListener("click", () => chooseAtCrosshair(viewer));
  one("canvas").addEventListener("webglcontextlost", () => (one(".live").hidden = true));
  one(".live").hidden = false;
  viewer.resizeListener();
  update(true, true);
  window.viewer = viewer;
  return "live";
}

// After the first paint, so that the report can be read while the viewer starts. If it cannot, the stills stay.
requestAnimationFrame(() =>
  setTimeout(async () => (one(".viewer").dataset.state = await connectViewer().catch(() => "stills"))),
);
