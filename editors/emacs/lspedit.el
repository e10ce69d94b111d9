;;; lspedit.el --- Run lspedit behind Eglot  -*- lexical-binding: t -*-

;;; Commentary:

;; Eglot counts a buffer's version up only once its user pauses, so an edit
;; for the old version passes on text that has moved.  Here it reports what
;; was typed before it takes an edit, and the edit right after.

;;; Code:

(require 'autorevert)
(require 'eglot)

(add-to-list 'eglot-server-programs
             '((prog-mode text-mode) "lspedit" "serve"
               :initializationOptions (:lspedit (:reportsBeforeEdits t))))

(defun lspedit--report-changes (server)
  "Send SERVER the changes that Eglot is holding back.
Also end each buffer's undo step, so that an edit is a step of its own."
  (dolist (buffer (eglot--managed-buffers server))
    (with-current-buffer buffer
      (undo-boundary)
      (without-restriction
        (eglot--signal-textDocument/didChange)))))

(cl-defmethod eglot-handle-request :around
  (server (_method (eql workspace/applyEdit)) &rest _)
  "Keep SERVER level with the buffers before and after an edit."
  (lspedit--report-changes server)
  (prog1 (cl-call-next-method)
    (lspedit--report-changes server)))

(setopt auto-revert-interval 1)
(add-hook 'eglot-managed-mode-hook #'auto-revert-mode)

(provide 'lspedit)
;;; lspedit.el ends here
