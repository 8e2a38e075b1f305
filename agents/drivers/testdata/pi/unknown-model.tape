$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:42091/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2ad8b-0128-758b-9a09-7d0de9defbe2","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798207898315},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798207898315},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207898301},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798207898301},"type":"message_end"}
< {"id":"87b9a799-b554-4cb2-998d-d785ad2d978b","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"9d7617bb\"}","type":"extension_ui_request"}
> {"id":"87b9a799-b554-4cb2-998d-d785ad2d978b","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"ed1e3391-e082-46d3-bc2c-dfa7269422ed","message":"muster:{\"kind\":\"response\",\"status\":404,\"leaf\":\"9d7617bb\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":194,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207898416,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":194,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207898416,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"04567d05-2bb9-4ef1-923d-1716a4c5f088","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"df846d58\"}","type":"extension_ui_request"}
> {"id":"04567d05-2bb9-4ef1-923d-1716a4c5f088","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":194,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798207898416,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
> {"id":"3","type":"abort_retry"}
< {"entry":{"id":"db52c7af","parentId":"df846d58","targetId":"df846d58","timestamp":"2026-12-25T14:11:38.642Z","type":"context_edit"},"type":"entry_appended"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"3","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
