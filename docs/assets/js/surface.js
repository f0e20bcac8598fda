const SIZE = 640;

/** Shade the plane by a network's answer, or by its spread, and draw the training points. */
export function paint(canvas, { surface, spread }, { points, labels }) {
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const classes = [colour("purple"), colour("green")];
  const side = Math.sqrt(surface.length);
  const coarse = new OffscreenCanvas(side, side).getContext("2d");
  const doubt = colour("gold");
  for (const [i, chance] of surface.entries()) {
    coarse.fillStyle = spread ? doubt : classes[+(chance > 0.5)];
    coarse.globalAlpha = spread ? Math.min(1, 2 * spread[i]) : Math.abs(chance - 0.5);
    coarse.fillRect(i % side, Math.floor(i / side), 1, 1);
  }
  canvas.width = canvas.height = SIZE;
  const context = canvas.getContext("2d");
  context.drawImage(coarse.canvas, 0, 0, SIZE, SIZE);
  Object.assign(context, { strokeStyle: colour("paper"), lineWidth: 2 });
  for (const [i, point] of points.entries()) {
    const [x, y] = [((1 + point[0]) * SIZE) / 2, ((1 - point[1]) * SIZE) / 2];
    context.beginPath();
    if (labels[i]) context.arc(x, y, 8, 0, 2 * Math.PI);
    else context.rect(x - 7, y - 7, 14, 14);
    context.fillStyle = classes[labels[i]];
    context.fill();
    context.stroke();
  }
}
