export default {
  initialize({ model }) {
    function onClick(event) {
      const target = event.target;
      if (!target.closest?.("." + model.get("target"))) return;
      if (target.matches("img[data-click]")) {
        const box = target.getBoundingClientRect();
        model.send({ x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height });
      }
    }
    document.addEventListener("click", onClick);
    return () => document.removeEventListener("click", onClick);
  },
  render() {},
};
